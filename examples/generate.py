"""Greedy decoding with a language model from transformers, compiled once and run on a simulated chip.

    pip install '.[torch]' transformers
    python examples/generate.py --target pto

The weights come from huggingface.co. The embedding, the cache and the argmax are all part of the compiled step.
"""

import argparse
import sys
from types import SimpleNamespace

import torch
import transformers

import tilec


class Step(torch.nn.Module):
    """Gives the token after one at a position. The model's cache is its buffers."""

    def __init__(self, model, length):
        super().__init__()
        self.model, self.length, config = model, length, model.config
        shape = (1, config.num_key_value_heads, length, config.head_dim)
        for layer in range(config.num_hidden_layers):
            for name in (f"keys{layer}", f"values{layer}"):
                self.register_buffer(name, torch.zeros(shape, dtype=model.dtype))

    def forward(self, token, position):
        def update(keys, values, layer, *_, **__):
            stores = self.get_buffer(f"keys{layer}"), self.get_buffer(f"values{layer}")
            return stores[0].index_copy_(2, position, keys), stores[1].index_copy_(2, position, values)

        mask = (torch.arange(self.length, device=position.device) <= position).view(1, 1, 1, -1)
        hidden = self.model.model(
            token[None], mask, position[None], SimpleNamespace(update=update), use_cache=False
        )[0]
        return self.model.lm_head(hidden[0]).argmax(-1)


def generate(program, prompt, count):
    """The prompt goes in a token at a time, so that one program serves it too."""
    tokens = list(prompt)
    for position in range(len(prompt) + count - 1):
        following = int(program([tokens[position]], [position])[0])
        if position + 1 == len(tokens):
            tokens.append(following)
            yield following


def compile_step(model, length, target):
    return tilec.compile(Step(model, length), target, example_inputs=(torch.tensor([0]), torch.tensor([0])))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M", help="one of Llama's kind")
    parser.add_argument("--target", default="pto")
    parser.add_argument("--prompt", default="Paris is")
    parser.add_argument("--tokens", type=int, default=20)
    options = parser.parse_args()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    prompt, tokens = tokenizer.encode(options.prompt), []
    program = compile_step(model, len(prompt) + options.tokens, options.target)
    print(options.prompt, end="")
    for token in generate(program, prompt, options.tokens):
        tokens.append(token)
        print(tokenizer.decode(token), end="", flush=True)
    expected = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=options.tokens)[
        0, len(prompt) :
    ]
    is_equal = expected.tolist() == tokens[: len(expected)]
    print(f"\n\ntransformers gives {'the same' if is_equal else repr(tokenizer.decode(expected))}")
    return not is_equal


if __name__ == "__main__":
    sys.exit(main())
