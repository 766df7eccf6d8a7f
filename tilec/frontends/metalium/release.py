"""What holds for one release of ttnn only: its mock devices, its messages to a core, and where its headers are cut."""

from __future__ import annotations

import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core, Cores
from tilec.dialects.tile import Cut, Sharding
from tilec.frontends.metalium.launches import Arguments, Buffer, Kernel, Setup, Tensor
from tilec.hardware.tensix import FACE, Fidelity, Format

VERSION = "0.81.1"

ENGINES = (Engine.WRITER, Engine.READER, Engine.COMPUTE)
"""By the number of their first processor."""

FORMATS = {0: "f32", 5: "bf16", 6: "bfp8_b", 7: "bfp4_b", 8: "i32", 9: "u16", 24: "u32", 30: "u8"}
"""By their numbers in a kernel's tables."""
NO_FORMAT = "format 255"
_DATA_TYPES = ("FLOAT32", "BFLOAT16", "BFLOAT8_B", "BFLOAT4_B", "INT32", "UINT16", "UINT32", "UINT8")
"""ttnn's names for them, in the same order."""

UPLOADS = r"|ttnn\.(from_\w+|as_tensor|to_device|load_tensor|copy_host_to_device_tensor)"
"""The ops by which a script sends its own data, or none."""


class Mock(NamedTuple):
    """A card with as many cores as tilec's chip of that name."""

    cluster: str
    xs: tuple[int, ...]
    ys: tuple[int, ...]
    """The NoC's coordinates of the workers' columns, and of their rows."""
    launch_address: int

    def core_at(self, x: int, y: int) -> Core | None:
        return (self.ys.index(y), self.xs.index(x)) if x in self.xs and y in self.ys else None


_CLUSTER = """arch: {{0: {0}}}
chips: {1}
ethernet_connections: []
chips_with_mmio: [{{0: 0}}]
harvesting: {{0: {{noc_translation: true, {2}}}}}
boards: [[{{board_id: {3}}}, {{board_type: {4}}}, {{chips: [0]}}]]
"""
MOCKS = {
    "wormhole": Mock(
        _CLUSTER.format("wormhole_b0", "{0: [0, 0, 0, 0]}", "harvest_mask: 1", 0x100_0180 << 32, "n150"),
        tuple(range(18, 26)),
        tuple(range(18, 26)),
        32,
    ),
    "blackhole": Mock(
        _CLUSTER.format(
            "blackhole",
            "{}",
            "harvest_mask: 192, eth_harvesting_mask: 288, pcie_harvesting_mask: 2",
            0x401 << 32,
            "p150",
        ),
        (*range(1, 8), *range(10, 14)),
        tuple(range(2, 12)),
        112,
    ),
}

_LAUNCH_MESSAGE = struct.Struct("<I12xH6xH2x10H48xQ")
"""`kernel_config_msg_t`: a base, the offsets of semaphores, buffers and arguments from it, and which buffers exist."""


def read_launch(writes: Mapping[int, bytes], mock: Mock) -> tuple[Setup, dict[Engine, Arguments]]:
    """What one core was sent, from the writes to its L1 by their addresses."""
    base, semaphores, buffers, *offsets, mask = _LAUNCH_MESSAGE.unpack_from(writes[mock.launch_address])

    def words(offset: int) -> tuple[int, ...]:
        data = writes.get(base + offset, b"")
        return struct.unpack_from(f"<{len(data) // 4}I", data)

    table, count = words(buffers), (buffers - semaphores) // 16
    setup = Setup(
        {index: Buffer(*table[4 * index : 4 * index + 4]) for index in range(64) if mask >> index & 1},
        {index: value[0] for index in range(count) if len(value := words(semaphores + 16 * index)) == 1},
    )
    return setup, {
        engine: Arguments(words(offsets[2 * at]), words(offsets[2 * at + 1]))
        for at, engine in enumerate(ENGINES)
    }


_TENSOR = re.compile(
    r"(\d+) (\d+) (\d+) DataType::(\w+) Layout::(\w+) Shape\(\[(.*?)\]\) .*?MemoryLayout::(\w+)"
)
_SHARDS = re.compile(r"ShardSpec\{grid=\[(.*?)\], shape=\[(.*?)\], orientation=ShardOrientation::(\w+)")


def read_tensor(text: str, in_dram: bool, address: int) -> Tensor:
    def numbers(text: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", text)))

    match, sharding = _TENSOR.match(text), None
    assert match is not None
    pages, page_bytes, bank_bytes, type, layout, shape, strategy = match.groups()
    if (shards := _SHARDS.search(text)) and strategy != "ND_SHARDED":
        corners = zip(*[iter(numbers(shards[1]))] * 4, strict=True)
        cores = Cores(
            tuple((range(top, bottom + 1), range(left, right + 1)) for left, top, right, bottom in corners)
        )
        rows, columns = numbers(shards[2])
        sharding = Sharding(
            Cut(strategy.split("_")[0].lower()), (rows, columns), cores, shards[3] == "COL_MAJOR"
        )
    format = [*FORMATS.values()][_DATA_TYPES.index(type)] if type in _DATA_TYPES else type.lower()
    sizes = int(bank_bytes), int(pages), int(page_bytes)
    return Tensor(
        in_dram, address, *sizes, format, layout == "TILE", numbers(shape), sharding, strategy != "ND_SHARDED"
    )


DRAM_ROW = 63
"""A row of the NoC that no chip has. The tracer puts bank n at its column n."""
SEMAPHORES, ZEROS = range(0x10000, 0x10100, 16), range(0x11000, 0x11200)
"""Where the tracer puts the semaphores, and the firmware's zeros."""


class Tiles(NamedTuple):
    """What a buffer holds."""

    format: str
    shape: tuple[int, int]
    unpacks_to_dst: bool


def tiles_of(kernel: Kernel) -> list[Tiles]:
    """By the buffer's index."""

    def table(name: str) -> list[int]:
        match = re.search(rf"{name}\[\d+\] = \{{(.*?)\}}", kernel.generated["chlkc_descriptors.h"], re.DOTALL)
        return [int(entry) for entry in re.findall(r"\d+", match[1] if match else "")]

    names = "src_format", "dst_format", "tile_face_r_dim", "num_faces_r_dim", "num_faces_c_dim"
    columns = (table(f"unpack_{name}") for name in names)
    return [
        Tiles(FORMATS.get(stored, f"format {stored}"), (rows * down, FACE * across), stored == unpacked == 0)
        for stored, unpacked, rows, down, across in zip(*columns, strict=True)
    ]


class Settings(NamedTuple):
    """Of a compute kernel."""

    fidelity: Fidelity
    dest: Format
    full_sync: bool
    approximate: bool


def settings_of(kernel: Kernel) -> Settings:
    text = kernel.generated["chlkc_descriptors.h"]
    phases = int(re.findall(r"MathFidelity>\((\d+)\)", text)[0])
    dest = Format.F32 if "DST_ACCUM_MODE = true" in text else Format.BF16
    # LoFi is 0, and a config that names no fidelity leaves 255.
    fidelity = next((it for it in Fidelity if it.phases >= phases), Fidelity.HIFI4)
    return Settings(fidelity, dest, "DstSync::SyncFull" in text, "APPROX = true" in text)


DST_SEMAPHORE, TRIGGERS = 1, (0, 6)
"""Of the compute engine's own semaphores: the one that hands DST over, and those that a fast reduction waits on."""
_INSTRUCTIONS = {0xA2: "stall", 0xA3: "init", 0xA4: "post", 0xA5: "get", 0xA6: "wait"}


def instruction_of(word: int) -> tuple[str | None, int, int]:
    """Its name if it only synchronises, its one semaphore, and the value that an init gives that."""
    name, semaphores = _INSTRUCTIONS.get(word >> 24), word >> 2 & 0xFF
    is_plain = name == "stall" or (semaphores.bit_count() == 1 and (name != "wait" or word & 3 == 1))
    return name if is_plain else None, semaphores.bit_length() - 1, word >> 16 & 0xF


def noc_of(kernel: Kernel) -> int:
    return int("-DNOC_INDEX=1" in kernel.flags)


def shares_counters(kernel: Kernel) -> bool:
    """Whether its barriers allow for the other kernel's transfers on the same NoC."""
    return "-DNOC_MODE=1" in kernel.flags


def buffer_names(kernel: Kernel) -> dict[int, str]:
    found = re.findall(
        r"constexpr DFBBindingToken<.*> (\w+)\{(\d+)", kernel.generated.get("kernel_bindings_generated.h", "")
    )
    return {int(index): name for name, index in found}


def scratchpads(kernel: Kernel, arguments: Arguments) -> list[tuple[str, int, int]]:
    """Each one's name, address and size."""
    found = re.findall(
        r"ScratchpadBindingToken (\w+)\{(\d+)u?, (\d+)",
        kernel.generated.get("kernel_bindings_generated.h", ""),
    )
    return [(name, arguments.common[int(word)], int(size)) for name, word, size in found]


_ENTRY = {"kernel_includes.hpp": "entry.h", "chlkc_unpack.cpp": "entry.h"}


def read_generated(folder: Path) -> tuple[str, dict[str, str]]:
    """A kernel's source file, and what the vendor's build has generated for it."""
    files = {
        _ENTRY.get(path.name, path.name): path.read_text()
        for path in sorted(folder.iterdir())
        if path.is_file()
    }
    files["entry.h"] = files["entry.h"].replace("#define TRISC_UNPACK\n", "")
    sources = re.findall(r'#include "(/.*)"', files["entry.h"])
    return sources[-1] if sources else "entry.h", {
        name: text for name, text in files.items() if name.endswith(".h")
    }


_DATAFLOW_HEADERS = """risc_common.h tensix.h noc.h noc_nonblocking_api.h internal/firmware_common.h
api/dataflow/dataflow_api.h internal/tensix_functions.h c_tensix_core.h"""
_COMPUTE_HEADERS = """defines_generated.h internal/firmware_common.h api/compile_time_args.h ckernel.h llk_defs.h
llk_param_structs.h chlkc_descriptors.h api/debug/kernel_profiler.hpp"""
"""What the firmware includes before a kernel."""
_UNPACKERS_TYPES = "enum class p_dim_stride_target { IGNORE, FACE_ROW_MAJOR };"
"""Kernels name it in `UNPACK(...)`, but its header builds only for the chip."""


def unit_of(kernel: Kernel) -> tuple[dict[str, str], list[str]]:
    """The files and flags that give `kernel` its surroundings, from `unit.h` down, on no particular thread."""
    files, is_compute = dict(kernel.generated), kernel.engine is Engine.COMPUTE
    if is_compute:
        statements = re.findall(r"constexpr [^;]*;|#define .*", files["chlkc_descriptors.h"])
        files["chlkc_descriptors.h"] = "\n".join(
            ["#pragma once", "using namespace ckernel;", _UNPACKERS_TYPES, *dict.fromkeys(statements)]
        )
    named = [name for name in files if name.startswith("named_ct_arg")]
    headers = [
        "internal/pch.h",
        *named,
        *(_COMPUTE_HEADERS if is_compute else _DATAFLOW_HEADERS).split(),
        "entry.h",
    ]
    files["unit.h"] = "".join(f'#include "{name}"\n' for name in headers)
    # In the other mode, two kernels share the counters that a barrier waits on.
    flags = [
        re.sub(r"^-DNOC_MODE=.*", "-DNOC_MODE=0", flag)
        for flag in kernel.flags
        if not flag.startswith(("-DUCK_", "-I.."))
    ]
    return files, [
        *flags,
        f"-DTILEC_DRAM_ROW={DRAM_ROW}",
        f"-DTILEC_ZEROS={ZEROS.start}",
        f'-DFULL_KERNEL_NAME="{kernel.name}"',
    ]


def _queue(name: str, is_back: bool, is_claim: bool) -> str:
    return f'return tilec::queue("{name}", $0, $1, {is_back:d}, {is_claim:d});'


def _barrier(name: str, noc: str = "$0", transaction: str = "0") -> str:
    return f'return tilec::record("{name}", {{{noc}, {transaction}}});'


def _semaphore(name: str, value: str) -> str:
    return f'return tilec::record("{name}", {{uint32_t(uintptr_t($0)), {value}}}), tilec::forget();'


PROLOGUES = {
    "dataflow_api.h": {
        "cb_reserve_back": _queue("reserve_back", True, True),
        "cb_push_back": _queue("push_back", True, False),
        "cb_wait_front": _queue("wait_front", False, True),
        "cb_pop_front": _queue("pop_front", False, False),
        "noc_async_read_barrier": "tilec::check_counts($0, true); " + _barrier("read_barrier"),
        "noc_async_write_barrier": "tilec::check_counts($0, false); " + _barrier("write_barrier"),
        "noc_async_writes_flushed": "tilec::check_counts($0, false); " + _barrier("writes_flushed"),
        "noc_async_posted_writes_flushed": _barrier("posted_writes_flushed"),
        "noc_async_atomic_barrier": _barrier("atomic_barrier"),
        "noc_async_full_barrier": _barrier("full_barrier"),
        "noc_async_read_barrier_with_trid": _barrier("read_barrier", "$1", "$0 + 1"),
        "noc_async_write_barrier_with_trid": _barrier("write_barrier", "$1", "$0 + 1"),
        "noc_async_write_flushed_with_trid": _barrier("writes_flushed", "$1", "$0 + 1"),
        "noc_semaphore_wait": _semaphore("semaphore_wait", "$1"),
        "noc_semaphore_wait_min": _semaphore("semaphore_wait_min", "$1"),
    },
    "semaphore_dm_impl.h": {
        "up": _semaphore("semaphore_up", "$2"),
        "down": _semaphore("semaphore_down", "$2"),
    },
    "noc_nonblocking_api.h": {
        "NOC_CMD_BUF_WRITE_REG": "return tilec::set_noc_register($0, $1, $2, $3);",
        "NOC_CMD_BUF_READ_REG": "return tilec::noc_register($0, $1, $2);",
        "noc_clear_outstanding_req_cnt": "return;",
        # These two only hold a kernel back while too many of its transfers are under way.
        "noc_available_transactions": "return -1;",
        "ncrisc_noc_fast_read_with_transaction_id": "auto NOC_STATUS_READ_REG = [](auto...) { return 0; };",
        "ncrisc_noc_fast_write": "tilec::destinations = num_dests;",
        "ncrisc_noc_fast_write_loopback_src": "tilec::destinations = num_dests;",
        "noc_wwrite_with_state": "tilec::destinations = ndests;",
        "noc_fast_multicast_atomic_increment": "tilec::destinations = num_dests;",
        # Blackhole stages an inline write in the firmware's memory.
        "noc_fast_write_dw_inline_impl": (
            'return $4 != 15 ? tilec::give_up("command") : '
            'tilec::record("inline", {$0, 0, $7, $6, $9, uint32_t($3 >> 36), uint32_t($3), $2, 4});'
        ),
    },
    "cb_api.h": {"read_tile_value": "return tilec::front_word<uint32_t>($0, $1, $2);"},
    "circular_buffer.h": {"read_tile_value": "return tilec::front_word<uint32_t>(cb_id_, $0, $1);"},
    "dataflow_buffer.inl": {"read_tile_value": "return tilec::front_word<T>(logical_dfb_id_, $0, $1);"},
    "buf_rw_note.h": {"note": "return;"},
    "ckernel.h": {
        "load_blocking": "return *const_cast<T*>($0);",
        "store_blocking": "return void(*const_cast<T*>($0) = $1);",
    },
}
"""Statements that go at the top of the vendor's functions, by header and name. `$n` is a parameter."""

REWRITES = {
    # SFPI declares this as words of another type, which only on the chip is the same.
    r"(unsigned long |= ::)__instrn_buffer": r"\1sfpi_instrn_buffer",
    # Before version 14, g++ takes no template's constant here.
    r"#pragma GCC unroll.*": "",
    # Before version 13, it fails this even in a template that is never used.
    r"\bstatic_assert(\s*\(\s*)false\b": r"static_assert\1true",
    # Version 12 crashes if an alias template's parameter is a struct, and its argument a variable template.
    r"(InputSpec|OutputSpec|BroadcastInputSpec)(?= \w+,[^;{(]*>\s*using \w+ =)": "auto",
    r"BInput(?=\.input_spec)": "BroadcastInputSpec(BInput)",
}
"""What the host's compiler needs changed in the vendor's text."""


def is_vendors(file: str) -> bool:
    """Whether `file` belongs to the kernel API, and not to a kernel."""
    return re.search(r"/tt_metal/(hw|tt-llk|api|hostdevcommon)/", file) is not None


def is_shipped(file: str) -> bool:
    """Whether `file` is of a kernel in the wheel, which has one more `ttnn` in its path than a checkout has."""
    return "/ttnn/ttnn/cpp/" in file


def is_compute_api(file: str) -> bool:
    """tilec's own routines for the vector unit count as part of it."""
    return "/hw/inc/api/compute/" in file or file.endswith("/tilec_vector.h")


def is_library(file: str) -> bool:
    return is_vendors(file) or is_compute_api(file) or file.startswith(("/usr/include/", "/usr/lib/"))


MOVES_POINTER = r"fifo_(rd|wr)_ptr\s*[-+]?=(?!=)|evil_set_|update_\w*rd_ptr"
RECORD_POINTERS = (
    "; for (uint32_t at = 0; at < NUM_CIRCULAR_BUFFERS; ++at) if (auto& it = get_local_cb_interface(at); it.fifo_size) "
    'tilec::record("pointers", {at, it.fifo_rd_ptr << cb_addr_shift, it.fifo_wr_ptr << cb_addr_shift})'
)
