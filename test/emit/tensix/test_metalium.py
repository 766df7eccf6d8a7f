"""The Metalium emitter, with a stand-in for ttnn that records what host.py asks of it."""

import ast
import re
import runpy
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilec
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel import StatementOp
from tilec.emit.tensix import emit
from tilec.emit.tensix.printer import RULES
from tilec.interpreter.tensix.rules import rules as interpreter_rules

HERE = Path(__file__).parent
EVERY_OP = HERE.parents[1] / "dialects/tensix/ops.mlir"
SET_UP_BY_THE_HOST = {tensix.ProgramOp, tensix.KernelOp, cb.BufferOp, cb.ScratchOp, noc.SemaphoreOp}


@pytest.fixture
def ttnn(monkeypatch):
    """Descriptors are plain records, and each tensor has an address of its own."""
    addresses = count(4096, 4096)
    ttnn = MagicMock(Shape=list, CoreRangeSet=list, get_dram_alignment=lambda: 32)

    def tensor(shape, dtype, layout, array=None):
        address, config = next(addresses), ttnn.DRAM_MEMORY_CONFIG
        methods = {
            "buffer_address": lambda: address,
            "memory_config": lambda: config,
            "is_allocated": lambda: True,
        }
        return SimpleNamespace(shape=shape, dtype=dtype, layout=layout, array=array, **methods)

    ttnn.KernelDescriptor = ttnn.ProgramDescriptor = ttnn.CBDescriptor = ttnn.CBFormatDescriptor = (
        SimpleNamespace
    )
    ttnn.CoreCoord = lambda x, y: SimpleNamespace(x=x, y=y)
    ttnn.RuntimeArgs = lambda: defaultdict(dict)
    ttnn.Tensor = lambda array, dtype, layout: tensor(array.shape, dtype, layout, array)
    ttnn.to_device = MagicMock(side_effect=lambda tensor, *_: tensor)
    ttnn.allocate_tensor_on_device = lambda shape, dtype, layout, *_: tensor(shape, dtype, layout)
    ttnn.TensorAccessorArgs = lambda tensor: SimpleNamespace(
        get_compile_time_args=lambda: [2, tensor.shape[-1]]
    )
    ttnn.open_device().compute_with_storage_grid_size.return_value = ttnn.CoreCoord(8, 8)
    ttnn.open_device().worker_core_from_logical_core = lambda core: ttnn.CoreCoord(core.x + 18, core.y + 1)
    monkeypatch.setitem(sys.modules, "ttnn", ttnn)
    return ttnn


def load(program, directory):
    program.emit(directory)
    return SimpleNamespace(**runpy.run_path(str(directory / "host.py")))


def call(host, ttnn):
    device = ttnn.open_device()
    inputs = [spec.upload(device, np.zeros(spec.shape)) for spec in host.INPUTS.values()]
    return inputs, host.run(device, *inputs)


def test_every_op_has_an_emitter_and_an_interpreter_rule():
    ops = {op for dialect in (cb.CB, noc.NoC, tensix.Tensix) for op in dialect.operations}
    statements = ops - SET_UP_BY_THE_HOST
    assert all(issubclass(op, StatementOp) for op in statements)
    assert [op.name for op in statements if not RULES.find(op)] == []
    assert [op.name for op in statements if not interpreter_rules.find(op)] == []


def test_every_vector_function_has_a_call_of_its_own():
    calls = [f"tensix.sfpu_unary {function} dst[0]" for function in tensix.SfpuUnaryOp.FUNCTIONS]
    calls += [f"tensix.sfpu_binary {each} dst[0], dst[1] -> dst[0]" for each in tensix.SfpuBinaryOp.FUNCTIONS]
    source = f"func.func @main() {{ tensix.program {{ tensix.kernel compute {{ {' '.join(calls)} }} }} func.return }}"
    kernel = emit(tilec.compile(source, verify=False).function)["compute.cpp"]
    assert len(set(re.findall(r"vector::\w+", kernel))) == len(calls)


def test_descriptors_hold_each_cores_arguments_in_order(ttnn, tmp_path):
    (x, _), _ = call(load(tilec.compile(EVERY_OP, verify=False), tmp_path), ttnn)

    _, program = ttnn.generic_op.call_args.args
    sender = program.kernels[0]
    assert sender.kernel_source == str(tmp_path / "sender.cpp")
    assert sender.compile_time_args == [2, 0, 2, 64]
    address = x.buffer_address()
    assert sender.runtime_args == {0: {0: [address, 7, 1, 4, 5]}, 1: {0: [address, 7, 2, 0, 0]}}
    assert dict(sender.defines)["NOC_X_OF_COLUMNS"] == "18,19,20,21,22,23,24,25"
    memories = [(cb.total_size, [each.buffer_index for each in cb.format_descriptors]) for cb in program.cbs]
    assert memories == [(8192, [0, 1]), (9216, [2]), (4096, [5])]


def test_several_launches_free_their_intermediates_and_keep_their_constants(ttnn, tmp_path):
    weights = np.arange(40 * 40).reshape(40, 40).astype(bfloat16)

    def layers(x):
        hidden = np.tanh(x @ weights) @ weights
        return hidden, hidden.reshape(2, 4, 40)

    program = tilec.compile(layers, example_inputs=[np.zeros((8, 40), bfloat16)])
    host = load(program, tmp_path)
    for _ in range(2):
        _, results = call(host, ttnn)

    assert [result.shape for result in results] == [[8, 40], [2, 4, 40]]
    launches = sum(isinstance(op, tensix.ProgramOp) for op in program.module.walk())
    assert ttnn.generic_op.call_count == 2 * launches >= 4
    assert ttnn.deallocate.call_count == 2
    uploaded = [each.args[0].array for each in ttnn.to_device.call_args_list]
    assert sum(np.array_equal(array, weights) for array in uploaded) == 1


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (tilec.softmax, "exp_tile( fold_tile_max_row( fold_tile_sum_row("),
        (tilec.layer_norm, "tilize_block( rsqrt_tile( pack_untilize_block<"),
        (
            lambda x: tilec.attention(x, x, x, mask=lambda q, k: k <= q),
            "matmul_block( exp_tile( read_tile_value(",
        ),
    ],
)
def test_composites_are_rolled_kernels_of_primitive_calls(function, calls):
    def kernels(rows):
        program = tilec.compile(
            function, example_inputs=[np.zeros((rows, 64), bfloat16)], grid=(1, 1), verify=False
        )
        return "".join(text for name, text in emit(program.function).items() if name.endswith(".cpp"))

    small, large = kernels(512), kernels(1024)
    assert [call for call in calls.split() if call not in small] == []
    assert large.count("\n") < 1.2 * small.count("\n")


def test_names_stay_names(ttnn, tmp_path):
    program = tilec.compile(HERE / "Inputs/names.mlir", verify=False)
    files = emit(program.function)

    assert all(re.fullmatch(r"[a-z0-9_]+\.(cpp|h|py|json)", name) for name in files)
    imports = [node for node in ast.walk(ast.parse(files["host.py"])) if isinstance(node, ast.Import)]
    assert all(node.col_offset == 0 for node in imports) and len({ast.dump(node) for node in imports}) == len(
        imports
    )
    (device, keyword), result = call(load(program, tmp_path), ttnn)
    tensors, descriptor = ttnn.generic_op.call_args.args
    assert [id(tensor) for tensor in (device, keyword, result)] == [id(tensor) for tensor in tensors[:3]]

    for kernel in (Path(each.kernel_source).read_text() for each in descriptor.kernels):
        assert kernel.isascii() and "<evil>" not in kernel and kernel.count("void ") == 1
        declared = re.findall(r"const(?:expr)? \w+ (\w+) =", kernel)
        assert len(set(declared)) == len(declared) > 0
        assert not set(declared) & {*re.findall(r"(\w+)(?:<\w+>)?\(", kernel), "int", "std", "tt_l1_ptr"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (np.zeros((3, 5), np.float32), "input 'x' must have shape [64, 128], not [3, 5]"),
        (np.zeros((64, 128), np.complex64), "cannot read one array of numbers"),
        (np.array([{}], object), "cannot read one array of numbers"),
        (None, "cannot read one array of numbers"),
    ],
)
def test_a_wrong_file_is_refused_before_the_device_opens(content, complaint, ttnn, tmp_path, monkeypatch):
    host = load(tilec.compile(HERE.parents[2] / "examples/tensix/tilize.mlir"), tmp_path)
    if content is not None:
        np.save(tmp_path / "x.npy", content)
    monkeypatch.setattr(sys, "argv", ["host.py", str(tmp_path / "x.npy"), "-o", str(tmp_path / "y.npy")])
    ttnn.open_device.reset_mock()

    with pytest.raises(SystemExit, match=re.escape(complaint)):
        host.main()

    assert not ttnn.open_device.called and not (tmp_path / "y.npy").exists()


def test_files_hold_the_logical_corner_of_padded_tensors(ttnn, tmp_path, monkeypatch):
    source = """func.func @main(%x: tensor<2x8xf32>) -> tensor<2x8xf32>
        attributes {tile.host_type = (tensor<2x3xi8>) -> tensor<2x3xi8>} {
      tensix.program {}
      func.return %x : tensor<2x8xf32>
    }"""
    host, x = load(tilec.compile(source), tmp_path), np.arange(6, dtype=np.float32).reshape(2, 3)
    np.save(tmp_path / "x.npy", x)
    monkeypatch.setattr(sys, "argv", ["host.py", str(tmp_path / "x.npy"), "-o", str(tmp_path / "y.npy")])
    ttnn.from_device = lambda tensor: SimpleNamespace(to_list=tensor.array.tolist)

    host.main()

    np.testing.assert_array_equal(ttnn.to_device.call_args.args[0].array, np.pad(x, [(0, 0), (0, 5)]))
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), x.astype(np.int8), strict=True)


def test_another_chip_or_a_smaller_grid_is_refused(ttnn, tmp_path):
    multicast = HERE.parents[2] / "examples/tensix/multicast.mlir"
    with pytest.raises(ValueError, match="these kernels are for blackhole"):
        call(load(tilec.compile(multicast, "blackhole"), tmp_path), ttnn)
    ttnn.open_device().compute_with_storage_grid_size.return_value = ttnn.CoreCoord(3, 8)
    with pytest.raises(ValueError, match="need 1x4 cores, but this device has 8x3: emit with --grid 8x3"):
        call(load(tilec.compile(multicast), tmp_path), ttnn)


def test_an_n300_is_refused_before_any_launch_unless_the_chip_is_described(ttnn, tmp_path):
    def run_on(chip):
        inputs = [np.zeros((2048, 128), bfloat16)]
        program = tilec.compile(lambda x: (x[:1] + 1, x + 1), chip, example_inputs=inputs)
        call(load(program, tmp_path), ttnn)

    ttnn.open_device().compute_with_storage_grid_size.return_value = ttnn.CoreCoord(8, 7)
    with pytest.raises(ValueError, match="need 8x8 cores, but this device has 7x8"):
        run_on("wormhole")
    assert not ttnn.generic_op.called
    run_on(tilec.chip("wormhole", grid=(7, 8)))
    assert ttnn.generic_op.call_count == 2


def test_stores_are_finished_before_anything_else_starts():
    statements = """%l1 = cb.scratch 64  %s = noc.semaphore
      tensix.kernel reader {
        noc.local_fill 0 -> %l1, 8 count 2 target_stride 16
        noc.local_store 1 -> %l1
        noc.async_write_l1 %l1 -> %l1 + 32 on [0, 0], 16
        noc.semaphore_set %s, 1
        noc.async_write_barrier
      }"""
    program = tilec.compile(f"func.func @main() {{ tensix.program {{ {statements} }} func.return }}")
    assert re.findall(r"^ +((?:l1|noc)_\w+)", emit(program.function)["reader.cpp"], re.MULTILINE) == [
        *("l1_fill", "l1_store", "l1_finish_stores", "noc_async_write"),
        *("noc_semaphore_set", "l1_finish_stores", "noc_async_write_barrier"),
    ]
