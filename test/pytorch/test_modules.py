"""Modules compile unedited, and give what PyTorch gives."""

import copy
import pickle
import re
import runpy
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import tokenizers
import torch
import transformers
from torch import nn

import tilec
from tilec.api.accuracy import compare
from tilec.dialects.signature import weight_marks
from tilec.frontends.weights import with_weights
from tilec.reports.page import as_page
from tilec.reports.summary import as_text, layer_rows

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


def stem():
    """A bottleneck in small: a narrow first convolution, batch norms, a pooling, and a shortcut."""

    def normed(*shape, **options):
        norm = nn.BatchNorm2d(shape[1])
        for each in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            each.data.uniform_(0.5, 1.5)
        return nn.Conv2d(*shape, bias=False, **options), norm, nn.ReLU()

    layers = *normed(3, 24, 7, 2, 3), nn.MaxPool2d(3, 2, 1), *normed(24, 32, 1), *normed(32, 32, 3, padding=1)
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()).eval()


@pytest.mark.parametrize("fast", [False, True])
def test_the_host_folds_norms_and_narrow_stems_into_filters(fast, tmp_path):
    model, x = stem(), torch.randn(2, 3, 12, 32)
    expected = model(x).detach().numpy()
    options = {"weights": "bfp8_b", "activations": "bfp8_b", "approximate": True} if fast else {}
    model, x = (model.bfloat16(), x.bfloat16()) if fast else (model, x)
    program = tilec.compile(model, example_inputs=(x,), **options)
    result = program(x)
    np.testing.assert_allclose(
        result.astype(float), expected, atol=2 ** (-5 if fast else -8) * expected.max()
    )
    assert compare(program, (x,), [result]).ok
    # A matrix and a shift for each convolution. The first is 7 lines by 3 groups of 16 pixels of 4 channels.
    shapes = [argument.type.get_shape() for argument in program.function.args[1:]]
    assert sorted(shapes) == sorted([(7 * 3 * 64, 8 * 24), (24, 32), (288, 32), (24,), (32,), (32,)])

    program.emit(tmp_path)
    safetensors.torch.save_file(model.state_dict(), checkpoint := tmp_path / "stem.safetensors")
    loaded = runpy.run_path(str(tmp_path / "weights.py"))["load"](checkpoint)
    for array, wanted in zip(loaded, with_weights(program.function, program.weights, [x])[1:], strict=True):
        np.testing.assert_array_equal(array, wanted.load().astype(array.dtype))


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


def mobilenet():
    config = transformers.MobileNetV2Config(depth_multiplier=0.1, num_labels=5, initializer_range=0.3)
    model = transformers.MobileNetV2ForImageClassification(config)
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.running_mean.normal_(0, 0.1), norm.running_var.uniform_(0.5, 2), norm.bias.data.normal_(0, 0.1)
    return model


def mixtral(experts=4, **sizes):
    choices = {"num_local_experts": experts, "experts_implementation": "batched_mm"}
    return transformers.MixtralForCausalLM(transformers.MixtralConfig(**DECODER | sizes, **choices))


MODELS = {
    "mlp": (mlp, torch.randn(5, 40)),
    "cnn": (cnn, torch.randn(2, 3, 11, 9)),
    "norms": (
        lambda: nn.Sequential(nn.GroupNorm(2, 4), nn.Conv1d(4, 4, 1), nn.InstanceNorm1d(4)),
        torch.randn(2, 4, 9),
    ),
    "cross attention": (lambda: nn.TransformerDecoderLayer(8, 2, 16), *torch.randn(2, 3, 1, 8)),
    "conv1d": (lambda: nn.Conv1d(4, 6, 3, 2, 1), torch.randn(2, 4, 9)),
    "llama": (lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER)), IDS),
    "mixtral": (mixtral, IDS[:1, :2]),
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


@pytest.mark.parametrize("target", [*TARGETS, "a2a3", "a5"])
@pytest.mark.parametrize("name", MODELS)
def test_equals_pytorch(name, target):
    torch.manual_seed(0)
    make, *inputs = MODELS[name]
    model = make().eval()
    expected = model(*inputs)
    actual = tilec.compile(model, target, example_inputs=[*map(torch.zeros_like, inputs)])(*inputs)
    # Tensix multiplies matrices of f32 with 10 bits of mantissa.
    assert_close(
        actual,
        getattr(expected, "to_tuple", lambda: [expected])()[0],
        2**-7 if target == "wormhole" else 1e-4,
    )


@pytest.mark.parametrize("target", [*TARGETS, "a2a3", "a5"])
def test_mobilenet_predicts_the_same(target):
    torch.manual_seed(0)
    model, x = mobilenet().eval(), torch.randn(1, 3, 32, 32)
    actual, expected = tilec.compile(model, target, example_inputs=(x,))(x), model(x).logits
    assert actual.argmax() == expected.argmax()
    # Tensix cuts operands towards zero, so the errors of 36 products in a row add up.
    assert_close(actual, expected, 36 * 2**-10 if target == "wormhole" else 1e-4)


def test_weights_are_inputs_in_the_order_that_the_chip_reads():
    model, x = mlp().to(torch.bfloat16), torch.randn(50, 40).to(torch.bfloat16)
    program = tilec.compile(model, example_inputs=(x,), weights={"0.*": "bfp8_b"})
    assert {"tensor<40x64xbf16, #tile.tiled<bfp8_b>>", "tensor<64x10xbf16, #tile.tiled>"} <= {
        str(argument.type) for argument in program.function.args
    }
    assert not {"tile.transpose", "tile.constant"} & {op.name for op in program.reference.module.walk()}
    assert_close(pickle.loads(pickle.dumps(program))(x), model(x), 2**-4)
    assert compare(program, [x], [program(x)]).ok


@pytest.mark.parametrize("target", TARGETS)
def test_mixtral_reads_only_the_experts_that_it_chooses(target):
    models = [mixtral(experts, intermediate_size=256).eval() for experts in (4, 16)]
    few, many = (
        tilec.compile(model, target, example_inputs=(IDS[:1, :1],)).run(IDS[:1, :1]) for model in models
    )
    assert_close(*many.outputs, models[1](IDS[:1, :1]).logits, 2**-7)
    one_expert = 3 * 32 * 256 * 4
    assert many.stats.dram_read_bytes - few.stats.dram_read_bytes < one_expert / 4


class Quantised(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.register_buffer("weight", torch.randint(-100, 100, (96, 256)).to(dtype))
        self.register_buffer("scales", torch.rand(96))

    def forward(self, x):
        return nn.functional.linear(x, self.weight.to(x.dtype)) * self.scales


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn])
def test_quantised_weights_are_decoded_on_their_way_into_the_product(dtype, target):
    model, x = Quantised(dtype), torch.randn(2, 256)
    program = tilec.compile(model, target, example_inputs=(x,))
    result = program.run(x)
    assert_close(*result.outputs, model(x), 2**-8)
    assert result.stats.dram_write_bytes < model.weight.nbytes / 4
    assert any(str(argument.type).startswith("tensor<256x96x") for argument in program.function.args)
    assert program.function.args[-1].type.element_type.bitwidth == 8


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("read", "widened"),
    [(lambda w: w[:8], False), (lambda w: w.int() - 8, True), (lambda w: torch.cat([w, w]), True)],
)
def test_a_remark_tells_of_each_weight_that_is_widened(read, widened, target):
    model = Calls(lambda x: nn.functional.linear(x, read(model.w).float()))
    model.register_buffer("w", torch.ones(32, 32, dtype=torch.int8))
    program = tilec.compile(model, target, example_inputs=(torch.ones(2, 32),))
    remarks = [it for it in program.remarks if "'w' is widened from i8" in it.message]
    assert len(remarks) == (widened and target != "pto")  # PTO computes in i8.
    assert len(remarks) == (program.function.args[-1].type.element_type.bitwidth > 8)


@pytest.mark.parametrize("target", TARGETS)
def test_layers_keep_odd_names_and_add_up_with_the_rest(target, tmp_path):
    names = ["é", "it's", "x[0]"]
    model = Calls(lambda x: torch.stack([model.get_submodule(name)(x) for name in names]).sum(0) @ x)
    for name in names:
        model.add_module(name, nn.Linear(8, 8))
    program = tilec.compile(model, target, example_inputs=(torch.ones(8, 8),), locations=True)
    parsed = tilec.compile(str(program))
    rows = layer_rows(parsed.estimate())
    assert [row[0] for row in rows] == [*names, "(the rest)"]
    assert sum(int(row[1][:-1]) for row in rows) == pytest.approx(100, abs=2)
    parsed.emit(tmp_path)
    weights = runpy.run_path(str(tmp_path / "weights.py"))["WEIGHTS"]
    assert {weight.names[0] for weight in weights} == set(model.state_dict())


def llama_of(layers):
    return transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**DECODER | {"num_hidden_layers": layers})
    ).eval()


@pytest.mark.parametrize("target", TARGETS)
def test_estimates_are_grouped_by_layer(target):
    program = tilec.compile(llama_of(3), target, example_inputs=(IDS,), locations=True)
    estimate = tilec.compile(str(program)).estimate()
    layers, totals = estimate.layers, {"cycles": estimate.cycles or 0, **estimate.counts}
    assert layers == program.estimate().layers
    for name in layers["model"]:
        assert layers["model"][name] + layers["lm_head"][name] == totals[name]
    products = {
        layers[f"model.layers.{n}.mlp.{name}_proj"]["matmul_macs"]
        for n in range(3)
        for name in ("up", "gate")
    }
    assert len(products) == 1 and min(products) >= IDS.numel() * 32 * 48
    assert "model.layers.*.self_attn " in as_text(estimate)
    assert "model.layers.*.self_attn<" in as_page("llama", estimate, None)


def test_formats_are_chosen_by_name_and_a_pattern_that_misses_is_warned_of():
    model, x = mlp(), torch.randn(64, 40)
    program = tilec.compile(model, example_inputs=(x,), activations={"3": "bfp8_b"})
    assert "tile.alloc : tensor<64x64xbf16, #tile.placed<tiled<bfp8_b>, l1" in str(program)
    assert_close(program(x), model(x), 2**-5)
    for option in ("weights", "activations"):
        with pytest.warns(UserWarning, match="the pattern 'fc.*' matches the name of no "):
            tilec.compile(model, "pto", example_inputs=(x,), **{option: {"fc.*": "bf16"}})
        with pytest.raises(tilec.Error, match=f"option '{option}' cannot be 'bfp8'"):
            tilec.compile(model, example_inputs=(x,), **{option: "bfp8"})


@pytest.mark.parametrize("target", TARGETS)
def test_emitted_source_takes_weights_from_a_checkpoint(target, tmp_path):
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER, tie_word_embeddings=True))
    model.save_pretrained(tmp_path)
    program = tilec.compile(
        model.eval(), target, example_inputs=(IDS,), weights={"*_proj.*": "bf16"}, api="pto-isa"
    )
    program.emit(tmp_path)
    load = runpy.run_path(str(tmp_path / "weights.py"))["load"]
    for array, (at, marks) in zip(
        load(tmp_path / "model.safetensors"), weight_marks(program.function).items(), strict=True
    ):
        name = marks["tile.weight"].data
        expected = model.get_parameter(name).to(torch.bfloat16 if "_proj" in name else torch.float32)
        expected = expected.T if "tile.permutation" in marks else expected
        assert (
            array.shape == program.function.args[at].type.get_shape() and array.itemsize == expected.itemsize
        )
        np.testing.assert_array_equal(array.astype(np.float32), expected.detach().float())


def test_a_checkpoint_in_two_files_gives_bytes_and_halves(tmp_path):
    model = Calls(lambda x, n: (x @ model.signed.float() + x @ model.fp8.float(), n + model.count))
    model.forward = model.function
    model.register_buffer("signed", torch.arange(-8, 8, dtype=torch.int8).view(4, 4))
    model.register_buffer("fp8", torch.randn(4, 4).to(torch.float8_e4m3fn))
    model.register_buffer("count", torch.tensor([70000, -3]))
    tilec.compile(model, "trn2", example_inputs=(torch.ones(2, 4), torch.tensor([1, 2]))).emit(tmp_path)
    safetensors.torch.save_file({"signed": model.signed}, tmp_path / "a")
    safetensors.torch.save_file({"fp8": model.fp8, "count": model.count}, tmp_path / "b")
    signed, fp8, count = runpy.run_path(str(tmp_path / "weights.py"))["load"](tmp_path / "a", tmp_path / "b")
    assert signed.tobytes() == model.signed.numpy().tobytes()
    assert fp8.tobytes() == model.fp8.view(torch.uint8).numpy().tobytes()
    assert count.tolist() == [[1, -1], [4464, 65533]]


@pytest.mark.parametrize("target", TARGETS)
def test_weights_are_saved_in_order_whatever_their_strides(target):
    model, x = Calls(lambda x: model.conv(x) + model.total.add_(1).sum()), torch.ones(1, 3, 4, 4)
    model.conv = nn.Conv2d(3, 2, 2).to(memory_format=torch.channels_last)
    model.register_buffer("total", torch.arange(6.0).view(2, 3).T)
    program = tilec.compile(model, target, example_inputs=(x,))
    program(x), model(x)
    saved = safetensors.torch.load(safetensors.numpy.save(program.weights))
    torch.testing.assert_close(saved, dict(model.state_dict()))


@pytest.mark.parametrize(
    ("tensors", "cut", "message"),
    [
        ({"fc.weight": torch.ones(3, 2)}, 0, "no file has 'weight'; the nearest is 'fc.weight'"),
        ({"weight": torch.ones(2, 3)}, 0, "'weight' must have shape [3, 2], not [2, 3]"),
        ({"weight": torch.ones(3, 2).to(torch.int8)}, 0, "'weight' is I8, which cannot stand for float32"),
        ({"weight": torch.ones(3, 2).to(torch.float8_e5m2)}, 0, "'weight' is F8_E5M2, which cannot"),
        ({"weight": torch.ones(3, 2).to(torch.complex64)}, 0, "'weight' is C64, which cannot"),
        ({"weight": torch.ones(3, 2)}, 4, "is not a whole safetensors file"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(tensors, cut, message, tmp_path):
    tilec.compile(nn.Linear(2, 3, bias=False), "pto", example_inputs=(torch.ones(1, 2),)).emit(tmp_path)
    (path := tmp_path / "model.safetensors").write_bytes(safetensors.torch.save(tensors)[: -cut or None])
    command = [sys.executable, tmp_path / "weights.py", path, "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("make", "x"),
    [
        MODELS["mlp"],
        MODELS["cnn"],
        (lambda: nn.TransformerEncoderLayer(32, 4, 48, batch_first=True), torch.randn(2, 6, 32)),
    ],
)
def test_torch_mlir_output_equals_pytorch(make, x):
    model = make().eval()
    text = str(
        pytest.importorskip("torch_mlir.fx").export_and_import(model, x, output_type="linalg-on-tensors")
    )
    for target in TARGETS:
        assert_close(tilec.compile(text, target)(x), model(x), 2**-7 if target == "wormhole" else 1e-4)


def test_a_module_with_no_data_is_estimated_but_does_not_run():
    with torch.device("meta"):
        program = tilec.compile(mlp(), example_inputs=(tilec.spec((5, 40), torch.float32),), weights="bf16")
    assert program.estimate().cycles > 0
    with pytest.raises(tilec.Error, match="there is no data for '"):
        program(torch.randn(5, 40))


class Cached(nn.Module):
    def __init__(self, length=256):
        super().__init__()
        self.register_buffer("keys", torch.zeros(1, 2, length, 16), persistent=False)

    def forward(self, x, position):
        self.keys.index_copy_(2, position, x)
        return nn.functional.scaled_dot_product_attention(
            x, self.keys, self.keys, torch.arange(self.keys.shape[2])[None] <= position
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


@pytest.mark.parametrize("target", ["wormhole", "trn2"])
def test_only_the_keys_in_use_are_read(target):
    model, x = Cached(4096), torch.randn(1, 2, 1, 16)
    program = tilec.compile(model, target, example_inputs=(x, torch.tensor([0])))
    first, last = (program.run(x, [at]).stats.dram_read_bytes for at in (0, 4095))
    assert last > model.keys.nbytes and first < last / 8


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


def changes_only(compile):
    compile(lambda x: x.mul_(2) is None or None)(x := torch.ones(4))
    return x


def writes_through_results(compile):
    def views(x):
        y = x + 1
        return y, y[0], y.t(), x[1], y[:1].expand(2, 4)

    y, row, transposed, taken, repeated = compile(views)(x := torch.arange(20.0).reshape(5, 4)[2:])
    row.zero_(), taken.fill_(7)
    return x, y, transposed.t().view(-1), repeated


def shares_memory_at_first(compile):
    views, x = compile(lambda a, b: (a + b, a[1:], b.view(2, 2))), torch.arange(12.0)
    typed, y = compile(lambda a, b: (a + 1, a[1:], b[1:])), torch.ones(4)
    return views(x[:4], x[4:8]), views(x[:4], x[8:]), views(y, -y), typed(y, y.view(torch.int32))


def returns_what_it_changes(compile):
    step, x, weight = compile(lambda x: x.add_(1)), torch.ones(3), nn.Parameter(torch.ones(2, 3).T, False)
    assert step(x) is x and step(weight) is weight and x._version and weight._version
    with torch.inference_mode():
        return x, weight.data, step(torch.ones(3))


@torch.no_grad()
def has_awkward_names(compile):
    torch.manual_seed(0)
    model = Calls(lambda x: model.graph(x) * model.code + model.meta)
    model.graph, model.code, model.meta = nn.Linear(2, 2), *map(nn.Parameter, torch.randn(2, 2))
    layers, scales = nn.Sequential(nn.Linear(2, 2)), [nn.Parameter(torch.randn(2))]
    return compile(model)(torch.ones(2)), compile(lambda x: layers(x) * scales[0])(torch.ones(2))


def changes_a_float(compile):
    scaled = compile(lambda x, scale: x * scale)
    return [scaled(torch.ones(3), scale) for scale in (0.5, 0.7, 0.9)]


@torch.no_grad()
def encodes(compile):
    torch.manual_seed(0)
    x, padding = torch.randn(2, 6, 8), PADDING == 0
    before = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True, norm_first=True).eval()
    after = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    causal = torch.ones(6, 6).triu(1).bool()
    return (
        compile(before)(x, src_key_padding_mask=padding),
        compile(after)(x, causal, padding),
        compile(after)(x),
    )


@pytest.mark.parametrize(
    "scenario",
    [
        changes_only,
        writes_through_results,
        shares_memory_at_first,
        returns_what_it_changes,
        has_awkward_names,
        changes_a_float,
        encodes,
    ],
)
def test_torch_compile_behaves_as_eager_mode_does(scenario):
    actual = scenario(partial(torch.compile, backend="tilec", fullgraph=True, options={"target": "pto"}))
    torch.testing.assert_close(actual, scenario(lambda function: function), atol=1e-5, rtol=1e-4)


def test_inputs_stay_apart_and_one_that_is_changed_may_not_overlap():
    class Step(nn.Module):
        def forward(self, a, b):
            return a.add_(1) - 2 * b

    program = tilec.compile(Step(), "pto", example_inputs=(x := torch.zeros(2), x))
    assert program(torch.tensor([1.0, 2]), [10, 20]).tolist() == [-18, -37]
    with pytest.raises(tilec.Error, match="input 'a' is changed in place"):
        program(x, x)


def test_a_weight_may_not_overlap_what_is_changed():
    model = Calls(lambda x: model.b.add_(1)[:2] + x * 2)
    model.register_buffer("b", torch.ones(4))
    with pytest.raises(tilec.Error, match="weight 'b' is changed in place, but it overlaps"):
        torch.compile(model, backend="tilec", options={"target": "pto"})(model.b[:2])
    model.function = lambda x: x.add_(1) + model.b[:2]
    with pytest.raises(tilec.Error, match="input 'x' is changed in place, but it overlaps"):
        tilec.compile(model, "pto", example_inputs=(torch.ones(2),))(model.b[:2])


def test_the_item_of_a_tensor_is_not_taken_before_the_call():
    fast = torch.compile(lambda x, s: (s.add_(1), x * s.item())[1], backend="tilec", fullgraph=True)
    with pytest.raises(tilec.Error, match="is not supported"):
        fast(torch.ones(2), torch.tensor(2.0))


def test_changing_float64_is_warned_of():
    with pytest.warns(UserWarning, match="'x' is float64, and changing it rounds all of it"):
        tilec.compile(Calls(lambda x: x[1].fill_(5)), "pto", example_inputs=(torch.ones(3).double(),))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("scalar", [float, torch.tensor])
def test_only_a_factor_or_a_divisor_is_not_rounded_to_16_bits(scalar, dtype):
    def results(x):
        s, tenth = scalar(1.003), scalar(0.1)
        products = x * 1e5 / 100000, x * s, s * x, x / s, x // tenth
        return *products, x + s, x - tenth, tenth - x, x < tenth, x == tenth, x.clamp(min=tenth), x**s

    x = torch.linspace(0.1, 0.5, 40).to(dtype)
    actual = tilec.compile(Calls(results), "pto", example_inputs=(x,))(x)
    np.testing.assert_array_equal(np.array(actual, np.float32), [it.float() for it in results(x)])


class Calls(nn.Module):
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
        (lambda x: x if x.sum() > 0 else -x, "let no shape or branch depend"),
        (lambda x: x[x > 0].sum(), "whose shape depends on data"),
        (lambda x: x + torch.arange(3.0)[torch.tensor([5])], "index 5 is out of bounds"),
    ],
)
def test_what_cannot_compile_is_named_at_its_line(function, message):
    with pytest.raises(tilec.Error, match=message) as raised:
        tilec.compile(Calls(function), example_inputs=(torch.ones(3),))
    assert raised.value.position.file == __file__


def test_torch_compile_keeps_lines_and_names():
    model = nn.Sequential(nn.Linear(3, 3), nn.Sequential(Calls(lambda x: x + torch.lgamma(x))))
    with pytest.raises(tilec.Error, match="in the layer '1.0'") as raised:
        torch.compile(model, backend="tilec")(torch.ones(3))
    assert "torch.lgamma(x)" in raised.value.position.text
    x = torch.randn(8, 3)
    fast = torch.compile(
        model[:1], backend="tilec", options={"target": "pto", "weights": {"0.weight": "bf16"}}
    )
    torch.testing.assert_close(
        fast(x), nn.functional.linear(x, model[0].weight.bfloat16().float(), model[0].bias)
    )


def test_torch_compile_keeps_keys_that_are_not_identifiers():
    model = nn.Sequential()
    model.add_module("it's", nn.Sequential())
    model[0].add_module("x[0]", Calls(torch.lgamma))
    with pytest.raises(tilec.Error) as raised:
        torch.compile(model, backend="tilec")(torch.ones(3))
    assert raised.value.position.layer == "it's.x[0]"


@pytest.mark.parametrize("name", ["torch", "tensix-schedules"])
def test_the_manual_runs(name):
    torch.compiler.reset()  # Dynamo compiles one function only eight times, and other tests have used them.
    page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text(encoding="utf-8")
    exec(page.split("```")[1].removeprefix("python"), names := {})
    assert names["program"].chip.name == "wormhole"


def test_the_gpt2_example_reads_a_saved_model(tmp_path, monkeypatch, capsys):
    config = transformers.GPT2Config(vocab_size=3, n_positions=8, n_embd=16, n_layer=1, n_head=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    words = tokenizers.models.WordLevel({"one": 0, "two": 1, "three": 2})
    tokenizers.Tokenizer(words).save(str(tmp_path / "tokenizer.json"))
    monkeypatch.setattr(sys, "argv", ["gpt2.py", "--target=trn2", "--prompt=two", f"--model={tmp_path}"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/gpt2.py"), run_name="__main__")
    on_numpy, on_trn2 = re.findall("next token on .*: (.*)", capsys.readouterr().out)
    assert on_numpy == on_trn2


def test_tilec_does_not_import_torch():
    code = "import sys, numpy, tilec; tilec.jit(abs)(numpy.ones(1, 'f')); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
