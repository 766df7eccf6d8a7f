"""The cycles of each routine of the vector unit, counted in the code that Tenstorrent's compiler makes of it.

    python benchmarks/vector_costs.py FOLDER --wormhole PYTHON --blackhole PYTHON [--table]

Each PYTHON has ttnn, and opens that chip or a mock of it. Building takes a few minutes, unless FOLDER has the listings
from an earlier run. It compares the counts with those in tilec, and with the published timings of single routines.
`--table` prints the rows of `tilec/hardware/tensix_routines.py`.

A routine's branches never depend on the tile, so following its RISC-V code gives the instructions that it issues.
Each takes a cycle. A swap takes two, and so does a multiply-add whose result the next instruction reads.
"""

import argparse
import operator
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import tilec
from tilec.hardware.tensix_routines import DIES, ROUTINE_CYCLES

HEADERS = """compute_kernel_api eltwise_binary_sfpu binary_max_min add_int_sfpu mul_int_sfpu copy_dest_values mask"""
UNARY_HEADERS = """activations addcdiv addcmul binop_with_scalar cbrt clamp comp elu erf_erfc erfinv exp fill gelu
    hardtanh identity isinf_isnan lerp log1p logical_not mish negative prelu recip relu rounding rsqrt selu softplus
    sqrt threshold trigonometry typecast where"""
PLAIN = {
    "(0)": """abs acos acosh asin asinh atan atanh cbrt cos cosh eqz erfc erfinv exp2 gelu_tanh gez gtz hardsigmoid
        identity isfinite isinf isnan lez ltz negative nez recip relu round_bf16 round_f16 rsqrt sign signbit silu sin
        sinh softsign sqrt square tan""",
    "<FAST>(0)": "erf exp expm1 gelu log log1p mish tanh",
    "(0, word)": "elu heaviside leaky_relu power prelu relu_max relu_min unary_eq unary_ge unary_gt unary_le unary_lt "
    "unary_max unary_min unary_ne",
    "(0, word, word)": "clamp hardtanh selu threshold",
    "(0, word, word, word)": "softplus",
    "(0, 1)": "mask",
    "(0, 1, 0)": """add_binary sub_binary rsub_binary mul_binary div_binary power_binary eq_binary ne_binary lt_binary
        le_binary gt_binary ge_binary binary_max binary_min maximum minimum""",
    "<FORMAT>(0, 1, 2, 0)": "lerp where",
    "<FORMAT>(0, 1, 2, 0, word)": "addcdiv addcmul",
}
"""The routines NAME_tile whose init is NAME_tile_init, by their arguments."""
OWN = ("round_bf16", "round_f16", "maximum", "minimum")
ROUTINES = {
    f"{name}_tile": (
        "vector_tile_init()" if name in OWN else f"{name}_tile_init{'<FAST>' * ('FAST' in arguments)}()",
        f"{name}_tile{arguments}",
    )
    for arguments, names in PLAIN.items()
    for name in names.split()
}
for name in ("ceil", "floor", "frac", "trunc"):
    ROUTINES[f"{name}_tile"] = "rounding_op_tile_init()", f"{name}_tile(0)"
for name in ("add", "sub", "rsub", "mul", "div"):
    ROUTINES[f"{name}_unary_tile"] = "binop_with_scalar_tile_init()", f"{name}_unary_tile(0, word)"
for pool, (along, axis) in product(("sum", "max"), {"row": "ROW", "column": "COL"}.items()):
    call = f"fold_tile<PoolType::{pool.upper()}, ReduceDim::REDUCE_{axis}>(0)"
    ROUTINES[f"fold_tile {pool} {along}"] = "vector_tile_init()", call
CAST = "<uint32_t(DataFormat::Float32), uint32_t(DataFormat::Float16_b)>"
ROUTINES |= {
    "fill_tile": ("fill_tile_init()", "fill_tile_bitcast(0, word)"),
    "sigmoid_tile": ("sigmoid_tile_init<FAST>()", "sigmoid_tile<VectorMode::RC, FAST>(0)"),
    "typecast_tile": (f"typecast_tile_init{CAST}()", f"typecast_tile{CAST}(0)"),
    "copy_dest_values": ("copy_dest_values_init()", "copy_dest_values<FORMAT>(0, 1)"),
    "logical_not_tile": ("logical_not_tile_init()", "logical_not_tile<FORMAT>(0)"),
    "add_int_tile": ("add_int_tile_init()", "add_int_tile<DataFormat::Int32>(0, 1, 0)"),
    "mul_int_tile": ("mul_int_tile_init<DataFormat::Int32>()", "mul_int_tile<DataFormat::Int32>(0, 1, 0)"),
}
NARROW = {
    **{f"{name}_unary_tile": f"{name}_rounded_tile(0, word)" for name in ("add", "sub", "mul")},
    **{
        f"{name}_binary_tile": f"{name}_binary_tile<DstRoundingMode::NearestEven>(0, 1, 0)"
        for name in ("add", "sub", "rsub")
    },
    "fill_tile": "fill_rounded_tile(0, word)",
    "where_tile": "select_tile(0, 1, 2, 0)",
    "typecast_tile": "round_bf16_tile(0)",
}
"""What tilec emits in their place for a 16-bit DST."""
for name, narrow in NARROW.items():
    ROUTINES[name] = ROUTINES[name][0], f"DST_ACCUM_MODE ? {ROUTINES[name][1]} : {narrow}"
MODES = list(product((0, 1), (16, 32)))
"""Whether approximate, and the bits of DST, in the order of the table's columns."""
KERNELS = 3
"""One cannot hold all the routines."""

PUBLISHED = [  # The chip, the routine, its column, the cycles, and the number of the issue or pull request in tt-metal.
    ("wormhole", "exp_tile", 1, 1280, 45642),
    ("wormhole", "exp_tile", 2, 189.4, 32968),
    ("wormhole", "silu_tile", 0, 1387, 48925),
    ("wormhole", "div_binary_tile", 0, 1475, 48925),
    ("wormhole", "sin_tile", 0, 838, 48925),
    ("wormhole", "cos_tile", 0, 966, 48925),
    ("wormhole", "exp2_tile", 0, 863, 48925),
    ("wormhole", "floor_tile", 0, 520, 48925),
    ("wormhole", "addcmul_tile", 0, 357, 48925),
    ("blackhole", "exp_tile", 1, 1280, 45642),
    ("blackhole", "sigmoid_tile", 0, 1247.21, 49926),
    ("blackhole", "tanh_tile", 0, 764.18, 49926),
    ("blackhole", "signbit_tile", 0, 179.89, 49926),
    ("blackhole", "floor_tile", 0, 476, 49926),
    ("blackhole", "identity_tile", 0, 124.06, 54317),
    ("blackhole", "abs_tile", 0, 146, 57292),
    ("blackhole", "gelu_tile", 0, 2849, 52407),
    ("blackhole", "gelu_tanh_tile", 0, 2014, 52407),
    ("blackhole", "gelu_tile", 2, 223, 52407),
]

WORD = 1 << 32
INSTRUCTION_BUFFER = 0xFFE40000
REPLAY, SWAP = 0x04, 0x92
MULTIPLY_ADDS = ("sfpmad", "sfpmul", "sfpadd", "sfpmuli", "sfpaddi", "sfplut", "sfplutfp32", "sfpmul24")


def signed(word):
    return (word + WORD // 2) % WORD - WORD // 2


ARITHMETIC = {
    **{name: getattr(operator, f"__{name}__") for name in ("add", "sub", "mul", "and", "or", "xor")},
    "sll": lambda a, b: a << b % 32,
    "srl": lambda a, b: a >> b % 32,
    "sra": lambda a, b: signed(a) >> b % 32,
    "slt": lambda a, b: signed(a) < signed(b),
    "sltu": operator.lt,
    "andn": lambda a, b: a & ~b,
    "mv": lambda a: a,
    "li": lambda a: a,
    "lui": lambda a: a << 12,
    "neg": operator.neg,
    "not": operator.invert,
    "seqz": operator.not_,
    "snez": bool,
    "zext.b": lambda a: a % 256,
    "zext.h": lambda a: a % 65536,
    **{f"sh{n}add": lambda a, b, n=n: (a << n) + b for n in (1, 2, 3)},
}


class MathThread:
    """Enough of a RISC-V processor to follow a routine. Memory starts as zeros."""

    def __init__(self, listing):
        self.entries = {name: int(at, 16) for at, name in re.findall(r"^(\w+) <(\w+)>:", listing, re.M)}
        lines = re.findall(r"^ +(\w+):\t(\S+)\t?([^ \n]*)", listing, re.M)
        self.code = {int(at, 16): (name, re.findall(r"[-\w]+", operands)) for at, name, operands in lines}
        self.memory, self.replay, self.recording = defaultdict(int), {}, []

    def cycles(self, function):
        self.total, self.busy = 0, None
        registers, at = defaultdict(int, sp=0xFFB01000, gp=0xFFB007F0, a0=0x3FC00000), self.entries[function]

        def value(operand):
            return registers[operand] if operand[0].isalpha() else int(operand, 0) % WORD

        while at:
            (name, operands), at = self.code[at], at + 4
            if name.startswith(("tt", "sfp", ".insn")):
                self.issue(name, operands)
            elif name in ("j", "jal", "ret"):
                target = registers["ra"] if name == "ret" else int(operands[-1], 16)
                registers["ra"], at = at if name == "jal" else registers["ra"], target
            elif branch := re.fullmatch(r"b(eq|ne|lt|ge|le|gt)(u?)z?", name):
                sides = [*map(value, operands[:-1]), 0][:2]
                if getattr(operator, branch[1])(*(sides if branch[2] else map(signed, sides))):
                    at = int(operands[-1], 16)
            elif re.fullmatch(r"l[whb]u?", name):
                registers[operands[0]] = self.memory[sum(map(value, operands[1:])) % WORD]
            elif re.fullmatch(r"s[whb]", name):
                self.store(sum(map(value, operands[1:])) % WORD, value(operands[0]))
            elif name not in ("nop", "fence"):
                function = ARITHMETIC.get(name) or ARITHMETIC[name.replace("i", "")]
                registers[operands[0]] = function(*map(value, operands[1:])) % WORD
        return self.total

    def store(self, address, word):
        """An instruction that is put together at run time is stored to the coprocessor."""
        self.memory[address] = word
        if address == INSTRUCTION_BUFFER and word >> 24 == REPLAY:
            self.issue("ttreplay", [word >> 14 & 31, word >> 4 & 63, word >> 1 & 1, word & 1])
        elif address == INSTRUCTION_BUFFER:
            self.issue("sfpswap" if word >> 24 == SWAP else "other", [])

    def issue(self, name, operands):
        if name == "ttmop":
            raise NotImplementedError("this routine expands a macro-op")
        if name == "ttreplay":
            start, length, self.executes, records = map(int, operands)
            slots = [slot % 32 for slot in range(start, start + length)]
            self.recording = slots if records else []
            for slot in () if records else slots:
                self.execute(*self.replay[slot])
            return
        if self.recording:
            self.replay[self.recording.pop(0)] = name, operands
            if not self.executes:
                return
        self.execute(name, operands)

    def execute(self, name, operands):
        reads = operands[name in ("sfpload", "sfploadi", "sfpmad", "sfpmul", "sfpadd") :]
        self.total += 1 + (name != "sfpnop" if self.busy == "swap" else self.busy in reads)
        self.busy = operands[0] if name in MULTIPLY_ADDS else "swap" if name == "sfpswap" else None


def kernel_source(names):
    headers = [*HEADERS.split(), *(f"eltwise_unary/{name}" for name in UNARY_HEADERS.split())]
    lines = [f'#include "api/compute/{name}.h"' for name in headers]
    lines += [
        f'#include "{Path(tilec.__file__).parent}/emit/tensix/runtime/tilec_vector.h"',
        "constexpr auto FORMAT = DST_ACCUM_MODE ? DataFormat::Float32 : DataFormat::Float16_b;",
    ]
    calls = [call for name in names for call in ROUTINES[name]]
    for number, call in enumerate(calls):
        lines.append(
            f'extern "C" __attribute__((noipa, flatten)) void call{number}(uint32_t word) {{ {call}; }}'
        )
    return "\n".join([*lines, "void kernel_main() {", *(f"call{n}(0);" for n in range(len(calls))), "}\n"])


def counted(folder, python):
    """Each routine's cycles, in the order of `MODES`."""
    folder.mkdir(parents=True, exist_ok=True)
    groups = {folder / f"routines{n}.cpp": list(ROUTINES)[n::KERNELS] for n in range(KERNELS)}
    for path, names in groups.items():
        source = kernel_source(names)
        if not path.with_suffix(".d32a1.s").exists() or path.read_text() != source:
            path.write_text(source)
            command = [python, Path(__file__).with_name("vendor_routines.py"), path]
            if (built := subprocess.run(command, capture_output=True, text=True)).returncode:
                sys.exit(built.stdout + built.stderr)
    counts = defaultdict[str, tuple[int, ...]](tuple)
    for (path, names), (approximate, bits) in product(groups.items(), MODES):
        thread = MathThread(path.with_suffix(f".d{bits}a{approximate}.s").read_text())
        for number, name in enumerate(names):
            thread.cycles(f"call{2 * number}")  # The init may record what the routine replays.
            counts[name] += (thread.cycles(f"call{2 * number + 1}"),)
    return counts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--wormhole", required=True, metavar="PYTHON")
    parser.add_argument("--blackhole", required=True, metavar="PYTHON")
    parser.add_argument("--table", action="store_true", help="print the counts as Python")
    args = parser.parse_args()
    counts = {chip: counted(args.folder.resolve() / chip, vars(args)[chip]) for chip in DIES}
    table = {name: tuple(each[name] for each in counts.values()) for name in sorted(ROUTINES)}
    for name, row in table.items() if args.table else ():
        print(f'    "{name}": {row},')
    errors = []
    for chip, name, column, cycles, number in PUBLISHED:
        errors.append(counts[chip][name][column] / cycles - 1)
        mode = f"{MODES[column][1]}-bit{', approximate' * MODES[column][0]}"
        print(
            f"{chip:<11}{name:<17}{mode:<21}{counts[chip][name][column]:>6}{cycles:>7.0f}{errors[-1]:>+8.0%}  #{number}"
        )
    print(f"median error {statistics.median(map(abs, errors)):.1%}")
    if stale := [name for name in table | ROUTINE_CYCLES if table.get(name) != ROUTINE_CYCLES.get(name)]:
        print(f"tilec has other counts for {', '.join(stale)}")
    return int(bool(stale))


if __name__ == "__main__":
    sys.exit(main())
