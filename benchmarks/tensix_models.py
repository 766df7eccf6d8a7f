"""Whole models on Wormhole, modelled, against what Tenstorrent measured for its own on an n150.

    python benchmarks/tensix_models.py [--only llama] [--verbose]

The models are transformers' classes on the `meta` device. Our figures leave out the host, and theirs include it.
`--verbose` adds the report of `tilec estimate`.
"""

import argparse
import runpy
import sys
from pathlib import Path

import torch
import transformers as hf

import tilec
from tilec.reports.summary import as_text

CACHED_TOKENS = 256
"""Tenstorrent decodes up to 200 tokens after a prompt of 128."""
FAST = {"weights": "bfp8_b", "activations": "bfp8_b", "fidelity": "lofi", "approximate": True}


def llama():
    sizes = {"vocab_size": 128256, "intermediate_size": 14336, "num_key_value_heads": 8}
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**sizes)).to(torch.bfloat16)
    step = runpy.run_path(str(Path(__file__).parents[1] / "examples/generate.py"))["Step"]
    weights = {"*.gate_proj.*": "bfp4_b", "*.up_proj.*": "bfp4_b", "*": "bfp8_b"}
    return (
        step(model, CACHED_TOKENS),
        [tilec.spec((1,), "int64")] * 2,
        {"weights": weights, "fidelity": "hifi2", "approximate": True},
    )


def classifier(model, batch):
    return model.to(torch.bfloat16), [tilec.spec((batch, 3, 224, 224), "bf16")], FAST


MODELS = {
    "llama": ("Llama 3.1 8B, tokens", llama, 27.8, 32),
    "resnet": (
        "ResNet-50, images",
        lambda: classifier(hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=1000)), 16),
        4700,
        2500,
    ),
    "vit": (
        "ViT-base, images",
        lambda: classifier(hf.ViTForImageClassification(hf.ViTConfig(num_labels=1000)), 8),
        1370,
        800,
    ),
}
"""What is counted, how to build it, Tenstorrent's rate by hand, and our goal."""


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--verbose", action="store_true")
    args, misses = parser.parse_args(), 0
    print("| A second | Ours, modelled | Goal | Tenstorrent, on silicon | Launches |\n|---|---|---|---|---|")
    for what, build, theirs, goal in map(MODELS.get, args.only):
        with torch.device("meta"):
            model, inputs, options = build()
        estimate = tilec.compile(model.eval(), example_inputs=inputs, **options).estimate()
        ours = inputs[0].shape[0] / estimate.seconds
        print(
            f"| {what} | {ours:,.1f} | {goal:,} | {theirs:,} | {estimate.counts['launches']:,} |", flush=True
        )
        print(as_text(estimate) * args.verbose, end="\n" * args.verbose)
        misses += ours < goal
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
