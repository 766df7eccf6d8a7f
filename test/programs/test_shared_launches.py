"""Equal launches are lowered once, and each dispatch still computes on its own tensors."""

import numpy as np
import pytest
from oracles import attention, normal
from random_programs import RandomProgram, check, random_program

import tilec
from tilec.dialects import tensix, tile
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.to_blocks import Materialiser

TARGETS = ("wormhole", "pto", "trn2")


def layers(x, *weights):
    for w in weights:
        x = x + np.tanh(tilec.softmax(x) @ w)
    return x


def compile_layers(depth, target, **options):
    inputs = normal((40, 64), *[(64, 64)] * depth)
    return tilec.compile(layers, target, example_inputs=inputs, **options), inputs


def size(program):
    """Of what the chip runs."""
    launches = (op for function in program.module.ops for op in function.body.ops if op.regions)
    return sum(1 for launch in launches for _ in launch.walk())


@pytest.mark.parametrize("target", TARGETS)
def test_depth_adds_dispatches_and_nothing_else(target, tmp_path, monkeypatch):
    tiled, materialise = [], Materialiser.materialise
    monkeypatch.setattr(Materialiser, "materialise", lambda *a: tiled.append(a) or materialise(*a))
    shallow, _ = compile_layers(4, target)
    tiled_for_shallow = len(tiled)
    deep, inputs = compile_layers(9, target)
    assert len(tiled) == 2 * tiled_for_shallow
    assert size(deep) == size(shallow)
    assert len(deep.emit(tmp_path / "deep")) == len(shallow.emit(tmp_path / "shallow"))
    np.testing.assert_allclose(deep(*inputs), layers(*inputs), atol=0.02)


@pytest.mark.parametrize("target", TARGETS)
def test_sharing_changes_no_result_and_no_estimate(target):
    (shared, inputs), (apart, _) = (compile_layers(4, target, share=share) for share in (True, False))
    assert ops_in(shared.module, tile.DispatchOp) and not ops_in(apart.module, tile.DispatchOp)
    expected = apart.run(*inputs)
    for program in (shared, tilec.compile(str(shared))):
        result = program.run(*inputs)
        assert (result.raw, result.stats) == (expected.raw, expected.stats)
        assert program.estimate().cycles == apart.estimate().cycles


@pytest.mark.parametrize("seed", range(9))
def test_random_programs_on_three_sets_of_inputs(seed):
    once = random_program(seed, dtypes=("f32", "bf16"), steps=4, max_elements=2000)
    n = len(once.inputs)
    source = once.source.replace("def program", "def once")
    source += f"def program(*x):\n    return [y for i in range(3) for y in once(*x[i * {n} :][:{n}])]\n"
    inputs = [np.roll(x, shift) for shift in range(3) for x in once.inputs]
    assert ops_in(check(RandomProgram(source, inputs), TARGETS[seed % 3]).module, tile.DispatchOp)


@pytest.mark.parametrize("target", TARGETS)
def test_what_a_launch_bakes_in_keeps_it_apart(target):
    masks = [np.tri(40, k=offset, dtype=bool) for offset in (0, 0, 0, 3)]
    zeros = (0.0, 0.0, 0.0, -0.0)

    def function(x, y):
        same_and_different = [a * b for a, b in ((x, y), (y, x), (x, y), (x, x))]
        masked = [tilec.attention(x, y, y, mask=mask) for mask in masks]
        return [*same_and_different, *masked, *(1 / np.minimum(abs(x), zero) for zero in zeros)]

    x, y = normal((40, 32), (40, 32))
    expected = [x * y] * 3 + [x * x] + [attention(x, y, y, mask) for mask in masks]
    expected += [np.full(x.shape, np.copysign(np.inf, zero)) for zero in zeros]
    outputs = tilec.compile(function, target, example_inputs=(x, y))(x, y)
    for actual, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=0.02)


def test_each_dispatch_keeps_its_own_source_line():
    lines = [f"  %x{n + 1} = tile.matmul %x{n}, %w : tensor<32x32xf32>\n" for n in range(5)]
    source = "func.func @main(%x0: tensor<32x32xf32>, %w: tensor<32x32xf32>) -> tensor<32x32xf32> {\n"
    module = tilec.compile(f"{source}{''.join(lines)}  func.return %x5 : tensor<32x32xf32>\n}}").module
    sites = [op for op in module.ops.first.body.ops if isinstance(op, tile.DispatchOp | tensix.ProgramOp)]
    assert [site.location.line.data for site in sites] == [2, 3, 4, 5, 6]


def test_a_fault_names_the_tensors_of_the_dispatch_that_ran():
    copy = """tile.launch (%i) in [1] {{
      %s = tile.load %{}[0, 0] : !t -> !t
      tile.store %s, %{}[0, 0] : !t -> !t
    }}"""
    source = f"""!t = tensor<32x32xf32>
    func.func @main(%x: !t) -> !t {{
      {" ".join(f"%{name} = tile.alloc : !t" for name in "abcd")}
      {" ".join(copy.format(*names) for names in ("xa", "ab", "cd"))}
      func.return %d : !t
    }}"""
    with pytest.raises(tilec.Error, match="dispatched here, with %c for %a, %d for %b"):
        tilec.compile(source, "pto")(*normal((32, 32)))
