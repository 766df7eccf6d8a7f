"""Compiles pretrained models with transformers' own classes, and compares their predictions with PyTorch's.

    python benchmarks/torch_models.py --target pto --only distilgpt2
    python benchmarks/torch_models.py --target wormhole --only resnet-50 vit --fast --images photos.npy

The weights come from huggingface.co. Sound is seeded noise, and so are images, unless a file has them as Nx3x224x224
normalised floats. `--fast` takes the settings of `tensix_models.py`, with the model in bf16; PyTorch's stays in f32.
The exit status is 1 if a prediction differs.
"""

import argparse
import sys
import time

import numpy as np
import torch
import transformers as hf
from tensix_models import FAST

import tilec

SENTENCES = ["The capital of France is Paris, which lies on the Seine.", "It is raining."]


def text(name, sentences):
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    encoded = tokenizer(sentences, padding=len(sentences) > 1, return_tensors="pt")
    return encoded["input_ids"], encoded["attention_mask"]


def gpt2(name="distilbert/distilgpt2"):
    return hf.AutoModelForCausalLM.from_pretrained(name, use_cache=False), text(name, SENTENCES[:1])[:1]


def smollm2(name="HuggingFaceTB/SmolLM2-135M"):
    model = hf.AutoModelForCausalLM.from_pretrained(name, use_cache=False, dtype=torch.float32)
    return model, text(name, SENTENCES[:1])[:1]


def bert(name="distilbert/distilbert-base-uncased"):
    return hf.AutoModelForMaskedLM.from_pretrained(name), text(name, SENTENCES)


def t5(name="google-t5/t5-small"):
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(name, use_cache=False)
    inputs = text(name, [f"translate English to German: {SENTENCES[1]}"])
    return model, (*inputs, model.generate(inputs[0], max_new_tokens=4))


def classifier(name):
    return hf.AutoModelForImageClassification.from_pretrained(name), (torch.randn(1, 3, 224, 224),)


MODELS = {
    "distilgpt2": gpt2,
    "smollm2": smollm2,
    "distilbert": bert,
    "t5-small": t5,
    "resnet-50": lambda: classifier("microsoft/resnet-50"),
    "vit": lambda: classifier("google/vit-base-patch16-224"),
    "whisper": lambda: (
        hf.WhisperModel.from_pretrained("openai/whisper-tiny").encoder,
        (torch.randn(1, 80, 3000),),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--target", nargs="+", default=["wormhole", "pto", "a2a3", "trn2"])
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--weights", help="their storage, such as bfp8_b")
    parser.add_argument("--images", type=np.load)
    options, differs = parser.parse_args(), False
    print(
        "| Model | Target | Same top prediction | Error over largest value | Compile, run |\n|---|---|---|---|---|"
    )
    for name in options.only:
        torch.manual_seed(0)
        model, inputs = MODELS[name]()
        if options.images is not None and inputs[0].ndim == 4:
            inputs = (torch.from_numpy(options.images),)
        expected, settings = model(*inputs)[0].detach().numpy(), {"weights": options.weights}
        if options.fast:
            model, settings = model.bfloat16(), FAST
            inputs = [x.bfloat16() if x.is_floating_point() else x for x in inputs]
        for target in options.target:
            start = time.process_time()
            program = tilec.compile(model, target, example_inputs=inputs, **settings)
            compiled = time.process_time()
            actual = program.run(*inputs).outputs[0].astype(np.float32)
            same, error = (
                actual.argmax(-1) == expected.argmax(-1),
                np.abs(actual - expected).max() / np.abs(expected).max(),
            )
            seconds = f"{compiled - start:.0f} s, {time.process_time() - compiled:.0f} s"
            print(
                f"| {name} | {target} | {same.sum()} of {same.size} | {error:.1e} | {seconds} |", flush=True
            )
            differs |= not same.all()
    return differs


if __name__ == "__main__":
    sys.exit(main())
