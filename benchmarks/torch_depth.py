"""What a whole PyTorch model costs to compile: time against its depth, and memory at 8 billion parameters.

    python benchmarks/torch_depth.py

The models are on the `meta` device, in bf16, on 128 tokens. Times leave out PyTorch's export, which includes its
decompositions, and each is the least CPU time of several runs, taken in turns.
"""

import gc
import resource
import sys
from functools import partial

import torch
import transformers
from timing import compare, cpu_seconds

import tilec
from tilec.frontends.torch.exporting import exported

IDS = (tilec.spec((1, 128), "int64"),)
SMOLLM2 = {"vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536, "tie_word_embeddings": True}
SMOLLM2 |= {"num_attention_heads": 9, "num_key_value_heads": 3}
LLAMA_8B = {"vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336, "num_key_value_heads": 8}
MOST_BYTES = 2e9


def llama(layers, sizes):
    config = transformers.LlamaConfig(num_hidden_layers=layers, use_cache=False, **sizes)
    with torch.device("meta"):
        return transformers.LlamaForCausalLM(config).eval().to(torch.bfloat16)


def seconds(program, target):
    gc.collect()
    return cpu_seconds(lambda: tilec.compile(program, target))


def main():
    estimate = tilec.compile(llama(32, LLAMA_8B), example_inputs=IDS, weights="bfp8_b").estimate()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        f"Llama 3.1 8B, {estimate.cycles:,} modelled cycles: {peak / 1e9:.2f} GB  (goal: under {MOST_BYTES / 1e9:g})"
    )
    met, programs = [peak < MOST_BYTES], [exported(llama(layers, SMOLLM2), IDS) for layers in (30, 1)]
    gc.freeze()  # Or each compilation would end by scanning all of PyTorch.
    for target in ("wormhole", "pto", "trn2"):
        deep, shallow = (partial(seconds, program, target) for program in programs)
        met.append(compare(f"compile 30 layers of SmolLM2 / 1, {target}", deep, shallow, goal=4))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
