"""Modules compile unedited, and give what PyTorch gives."""

import copy
import pickle
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import tilec
from tilec.api.accuracy import compare

TARGETS = ["wormhole", "pto", "trn2"]
torch.manual_seed(0)
IDS = torch.randint(0, 50, (2, 6))
PADDING = torch.tensor([[1] * 6, [1, 1, 1, 1, 0, 0]])
DECODER = {
    "vocab_size": 50,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "use_cache": False,
    "initializer_range": 0.2,
}


def mlp():
    return nn.Sequential(nn.Linear(40, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 10)).eval()


def cnn():
    layers = (
        nn.Conv2d(3, 8, 3, 2, 1),
        nn.BatchNorm2d(8),
        nn.ReLU6(),
        nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=8),
    )
    model = nn.Sequential(
        *layers, nn.MaxPool2d(3, 2, 1), nn.Conv2d(8, 4, 1, groups=2), nn.AdaptiveAvgPool2d(1)
    )
    model(torch.randn(4, 3, 9, 9))  # So that the norm has statistics.
    return model


MODELS = {
    "mlp": (mlp, torch.randn(5, 40)),
    "cnn": (cnn, torch.randn(2, 3, 11, 9)),
    "conv1d": (lambda: nn.Conv1d(4, 6, 3, 2, 1), torch.randn(2, 4, 9)),
    "llama": (lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER)), IDS),
    "mixtral": (
        lambda: transformers.MixtralForCausalLM(
            transformers.MixtralConfig(**DECODER, num_local_experts=4, experts_implementation="batched_mm")
        ),
        IDS[:1, :2],
    ),
    "padded bert": (
        lambda: transformers.DistilBertModel(
            transformers.DistilBertConfig(vocab_size=50, dim=32, n_layers=1, n_heads=2, hidden_dim=48)
        ),
        IDS,
        PADDING,
    ),
}


def assert_close(actual, expected, tolerance):
    expected = expected.detach().float().numpy()
    np.testing.assert_allclose(
        actual.astype(np.float32), expected, atol=tolerance * abs(expected).max(), strict=True
    )


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", MODELS)
def test_equals_pytorch(name, target):
    torch.manual_seed(0)
    make, *inputs = MODELS[name]
    model = make().eval()
    expected = model(*inputs)
    actual = tilec.compile(model, target, example_inputs=inputs)(*inputs)
    # Tensix multiplies matrices of f32 with 10 bits of mantissa.
    assert_close(
        actual,
        getattr(expected, "to_tuple", lambda: [expected])()[0],
        2**-7 if target == "wormhole" else 1e-4,
    )


def test_weights_are_inputs_in_the_order_that_the_chip_reads():
    model, x = mlp().to(torch.bfloat16), torch.randn(5, 40).to(torch.bfloat16)
    program = tilec.compile(model, example_inputs=(x,), weights={"0.*": "bfp8_b"})
    assert {"tensor<40x64xbf16, #tile.tiled<bfp8_b>>", "tensor<64x10xbf16, #tile.tiled>"} <= {
        str(argument.type) for argument in program.function.args
    }
    assert not {"tile.transpose", "tile.constant"} & {op.name for op in program.reference.module.walk()}
    assert_close(pickle.loads(pickle.dumps(program))(x), model(x), 2**-4)
    assert compare(program, [x], [program(x)]).ok


def test_a_module_with_no_data_is_estimated_but_does_not_run():
    with torch.device("meta"):
        program = tilec.compile(mlp(), example_inputs=(tilec.spec((5, 40), torch.float32),), weights="bf16")
    assert program.estimate().cycles > 0
    with pytest.raises(tilec.Error, match="there is no data for '"):
        program(torch.randn(5, 40))


class Cached(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(1, 2, 256, 16), persistent=False)

    def forward(self, x, position):
        self.keys.index_copy_(2, position, x)
        return nn.functional.scaled_dot_product_attention(
            x, self.keys, self.keys, torch.arange(256)[None] <= position
        )


@pytest.mark.parametrize("target", TARGETS)
def test_a_buffer_keeps_its_state_and_only_its_new_row_is_written(target):
    model, steps = Cached(), [(torch.randn(1, 2, 1, 16), torch.tensor([at])) for at in range(3)]
    program = tilec.compile(copy.deepcopy(model), target, example_inputs=steps[0])
    for inputs in steps:
        result = program.run(*inputs)
        assert_close(*result.outputs, model(*inputs), 2**-7)
        assert result.stats.dram_write_bytes < model.keys.nbytes / 4
    np.testing.assert_array_equal(program.weights["keys"], model.keys)


@pytest.mark.parametrize("target", TARGETS)
def test_one_compilation_decodes_greedily(target):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/generate.py"))
    torch.manual_seed(0)
    model = MODELS["llama"][0]().eval()
    tokens = example["generate"](example["compile_step"](model, 40, target), IDS[0, :2].tolist(), 4)
    assert [*tokens] == model.generate(IDS[:1, :2], do_sample=False, max_new_tokens=4)[0, 2:].tolist()


def test_torch_compile_finds_the_back_end_and_follows_new_sizes_and_weights():
    model = mlp()
    fast = torch.compile(model, backend="tilec", options={"target": "pto"})
    for rows in (5, 7, 5):
        x = torch.randn(rows, 40)
        torch.testing.assert_close(fast(x), model(x), atol=1e-5, rtol=1e-4)
        model[0].weight.data *= 0.5


@pytest.mark.parametrize("holder", [torch.clone, partial(nn.Parameter, requires_grad=False)])
def test_torch_compile_changes_inputs_and_keeps_types(holder):
    def step(total, x):
        total += x
        return total.argmax(), None, x.to(torch.bfloat16)

    total, x = holder(torch.ones(9)), torch.arange(9.0)
    outputs = torch.compile(step, backend="tilec")(total, x)
    torch.testing.assert_close((*outputs, total), (torch.tensor(8), None, x.to(torch.bfloat16), x + 1))


class Refused(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + torch.lgamma(x), "aten.lgamma.default is not supported"),
        (lambda x: x.view(torch.int32), "aten.view.dtype is not supported"),
        (lambda x: nn.functional.dropout(x), "which is random"),
        (lambda x: x if x.sum() > 0 else -x, "torch.export raised"),
    ],
)
def test_what_cannot_compile_is_named_at_its_line(function, message):
    with pytest.raises(tilec.Error, match=message) as raised:
        tilec.compile(Refused(function), example_inputs=(torch.ones(3),))
    assert raised.value.position.file == __file__


def test_the_manual_runs():
    page = (Path(__file__).parents[2] / "docs/torch.md").read_text(encoding="utf-8")
    exec(page.split("```")[1].removeprefix("python"), names := {})
    assert names["program"].chip.name == "wormhole"


def test_tilec_does_not_import_torch():
    code = "import sys, numpy, tilec; tilec.jit(abs)(numpy.ones(1, 'f')); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
