"""The transformer blocks of distilgpt2, in plain NumPy, compiled by tilec and run on a simulated chip.

    pip install 'tilec[gpt2]'
    python examples/gpt2.py --target wormhole

The weights come from huggingface.co. They are arguments of the block, so one compilation serves all six layers.
The embedding look-up and the final projection stay on the host.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

import tilec

MODEL = "distilbert/distilgpt2"
PROMPT = "The quick brown fox jumps over the lazy dog. The quick brown fox jumps over"
LAYERS = ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj")


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def linear(x, weight, bias):
    return x @ weight + bias


def gelu(x):
    return 0.5 * x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def self_attention(qkv, heads):
    length = len(qkv)
    q, k, v = (part.reshape(length, heads, -1).swapaxes(0, 1) for part in np.split(qkv, 3, axis=-1))
    scores = q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5
    causal = np.tri(length, dtype=bool)
    return (softmax(np.where(causal, scores, -np.inf)) @ v).swapaxes(0, 1).reshape(length, -1)


def block(x, weights, heads):
    qkv = linear(layer_norm(x, *weights["ln_1"]), *weights["attn.c_attn"])
    x = x + linear(self_attention(qkv, heads), *weights["attn.c_proj"])
    hidden = gelu(linear(layer_norm(x, *weights["ln_2"]), *weights["mlp.c_fc"]))
    return x + linear(hidden, *weights["mlp.c_proj"])


def next_token_logits(block, tokens, tensors, config):
    def pair(name):
        return tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    x = tensors["wte.weight"][tokens] + tensors["wpe.weight"][: len(tokens)]
    for layer in range(config["n_layer"]):
        x = block(x, {name: pair(f"h.{layer}.{name}") for name in LAYERS}, config["n_head"])
    return tensors["wte.weight"] @ layer_norm(x[-1], *pair("ln_f"))


def load(model):
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer
    except ImportError as error:
        sys.exit(f"this example needs {error.name}: pip install 'tilec[gpt2]'")

    def path(name):
        return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))

    tensors = {key.removeprefix("transformer."): x for key, x in load_file(path("model.safetensors")).items()}
    return (
        Tokenizer.from_file(str(path("tokenizer.json"))),
        tensors,
        json.loads(path("config.json").read_text()),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--target", default="wormhole")
    parser.add_argument("--prompt", default=PROMPT)
    parser.add_argument(
        "--model", default=MODEL, help="a GPT-2 on huggingface.co, or a folder with its files"
    )
    arguments = parser.parse_args()

    tokenizer, tensors, config = load(arguments.model)
    tokens = tokenizer.encode(arguments.prompt).ids
    if not 0 < len(tokens) <= config["n_positions"]:
        parser.error(f"the prompt has {len(tokens)} tokens; give 1 to {config['n_positions']}")
    expected = next_token_logits(block, tokens, tensors, config)
    start = time.process_time()
    try:
        logits = next_token_logits(tilec.jit(block, target=arguments.target), tokens, tensors, config)
    except tilec.Error as error:
        sys.exit(str(error))
    seconds = time.process_time() - start

    print(f"{len(tokens)} tokens: {arguments.prompt!r}")
    for name, scores in [("NumPy", expected), (arguments.target, logits)]:
        print(f"next token on {name}: {tokenizer.decode([int(scores.argmax())])!r}")
    print(
        f"largest logit error: {abs(logits - expected).max():.3g}, in logits up to {abs(expected).max():.3g}"
    )
    print(f"compiled and simulated in {seconds:.1f} s of CPU time")
    if logits.argmax() != expected.argmax():
        sys.exit("the tokens differ")


if __name__ == "__main__":
    main()
