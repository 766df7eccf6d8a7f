"""The Metalium emitter, with a stand-in for ttnn that records what host.py asks of it."""

import ast
import re
import runpy
import shutil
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

    def tensor(shape, dtype, layout, array=None, config=ttnn.DRAM_MEMORY_CONFIG):
        address = next(addresses)
        methods = {
            "buffer_address": lambda: address,
            "memory_config": lambda: config,
            "is_allocated": lambda: True,
        }
        return SimpleNamespace(shape=shape, dtype=dtype, layout=layout, array=array, **methods)

    for kind in ("Kernel", "Program", "CB", "CBFormat"):
        getattr(ttnn, f"{kind}Descriptor").side_effect = SimpleNamespace
    ttnn.CoreCoord = lambda x, y: SimpleNamespace(x=x, y=y)
    ttnn.RuntimeArgs = lambda: defaultdict(dict)
    ttnn.Tensor = lambda array, dtype, layout: tensor(array.shape, dtype, layout, array)
    ttnn.to_device = MagicMock(side_effect=lambda tensor, *_: tensor)
    ttnn.allocate_tensor_on_device.side_effect = lambda *given: tensor(*given[:3], config=given[4])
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


def test_several_launches_keep_their_constants(ttnn, tmp_path):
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
    uploaded = [each.args[0].array for each in ttnn.to_device.call_args_list]
    assert sum(np.array_equal(array, weights) for array in uploaded) == 1


def copies(*places, start=""):
    """A launch for each place copies the last tensor to a new one there, and the intermediates are freed."""
    types = [f"tensor<1x8xf32{', #tile.placed<l1>' * (place == 'l1')}>" for place in places]
    lines = [f"func.func @main(%t0: {types[0]}) -> {types[-1]} {{ {start}"]
    for n in range(1, len(places)):
        lines.append(f"""%t{n} = tile.alloc : {types[n]}
          tensix.program {{ %l1 = cb.scratch 32  tensix.kernel reader {{
            noc.async_read %t{n - 1}[0] -> %l1, 32  noc.async_read_barrier
            noc.async_write %l1 -> %t{n}[0], 32  noc.async_write_barrier
          }} }}
          tile.free %t{n - 1} : {types[n - 1]}""")
    return tilec.compile("\n".join([*lines, f"func.return %t{len(places) - 1} : {types[-1]} }}"]))


def addresses_sent(ttnn):
    """A list that gains the first core's arguments at each launch."""
    sent = []
    ttnn.generic_op.side_effect = lambda _, program: sent.append(tuple(program.kernels[0].runtime_args[0][0]))
    return sent


def test_intermediates_take_turns_in_dram_and_results_are_new(ttnn, tmp_path):
    host, sent = load(copies(*["dram"] * 6), tmp_path), addresses_sent(ttnn)
    ((x0,), y0), ((x1,), y1) = call(host, ttnn), call(host, ttnn)

    (_, a), (_, b) = sent[:2]
    ends = [(x.buffer_address(), y.buffer_address()) for x, y in ((x0, y0), (x1, y1))]
    assert sent == [move for x, y in ends for move in ((x, a), (a, b), (b, a), (a, b), (b, y))]
    assert len({a, b, *ends[0], *ends[1]}) == 6 and not ttnn.deallocate.called


def test_a_trace_records_only_launches_and_l1_in_program_order(ttnn, tmp_path):
    program = copies(
        "dram", "l1", "l1", "dram", "dram", start="%c = tile.constant dense<1.0> : tensor<8xf32>"
    )
    host, device = load(program, tmp_path / "out"), ttnn.open_device()
    x = host.INPUTS["t0"].upload(device, np.zeros(8))
    ttnn.begin_trace_capture.side_effect = lambda *_, **__: shutil.rmtree(tmp_path / "out") or 7

    trace_id, y = host.trace(device, x)

    calls = [each for each in ttnn.method_calls if each[0] != "is_tensor_storage_on_device"]
    names = [each[0] for each in calls]
    allocate, launch, free = "allocate_tensor_on_device", "generic_op", "deallocate"
    assert names[names.index("begin_trace_capture") + 1 :] == [
        *(allocate, launch, allocate, launch, free, launch, free, allocate, launch, "end_trace_capture")
    ]
    memories = [each.args[4] for each in ttnn.allocate_tensor_on_device.call_args_list[-3:]]
    assert memories == [ttnn.L1_MEMORY_CONFIG, ttnn.L1_MEMORY_CONFIG, ttnn.DRAM_MEMORY_CONFIG]
    assert trace_id == 7 and y is ttnn.generic_op.call_args.args[0][-1]


def test_a_program_that_frees_its_input_from_l1_is_not_traced(ttnn, tmp_path):
    host, device = load(copies("l1", "dram"), tmp_path), ttnn.open_device()
    with pytest.raises(ValueError, match=re.escape("remove tile.free of ['t0']")):
        host.trace(device, host.INPUTS["t0"].allocate(device))
    assert not ttnn.deallocate.called


def test_a_released_device_starts_anew_and_sees_an_edited_kernel(ttnn, tmp_path):
    host = load(copies("dram", "dram"), tmp_path)
    call(host, ttnn)
    (tmp_path / "reader.cpp").write_text("void kernel_main() {}")
    host.release(ttnn.open_device())
    call(host, ttnn)

    before, after = (each.args[1].kernels[0].defines for each in ttnn.generic_op.call_args_list)
    assert before != after


def test_each_device_has_intermediates_of_its_own(ttnn, tmp_path):
    host, sent = load(copies("dram", "dram", "dram"), tmp_path), addresses_sent(ttnn)
    for device in (ttnn.open_device(), MagicMock(wraps=ttnn.open_device())):
        host.run(device, host.INPUTS["t0"].allocate(device))
    assert sent[0][1] != sent[2][1]


@pytest.mark.parametrize(
    ("function", "calls"),
    [
        (tilec.softmax, "exp_tile( reduce_tile< fold_tile_sum_row("),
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
