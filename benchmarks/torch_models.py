"""Compiles pretrained models with transformers' own classes, and compares their predictions with PyTorch's.

    python benchmarks/torch_models.py --target pto --only distilgpt2

The weights come from huggingface.co. Images and sound are seeded noise. The exit status is 1 if a prediction differs.
"""

import argparse
import sys
import time

import numpy as np
import torch
import transformers as hf

import tilec

SENTENCES = ["The capital of France is Paris, which lies on the Seine.", "It is raining."]


def text(name, sentences):
    tokenizer = hf.AutoTokenizer.from_pretrained(name)
    encoded = tokenizer(sentences, padding=len(sentences) > 1, return_tensors="pt")
    return encoded["input_ids"], encoded["attention_mask"]


def gpt2(name="distilbert/distilgpt2"):
    return hf.AutoModelForCausalLM.from_pretrained(name, use_cache=False), text(name, SENTENCES[:1])[:1]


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
    parser.add_argument("--target", nargs="+", default=["wormhole", "pto", "trn2"])
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    options, differs = parser.parse_args(), False
    print(
        "| Model | Target | Same top prediction | Error over largest value | Compile, run |\n|---|---|---|---|---|"
    )
    for name in options.only:
        torch.manual_seed(0)
        model, inputs = MODELS[name]()
        expected = model(*inputs)[0].detach().numpy()
        for target in options.target:
            start = time.process_time()
            program = tilec.compile(model, target, example_inputs=inputs)
            compiled = time.process_time()
            actual = program.run(*inputs).outputs[0]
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
