"""The instruction set of the vector unit (SFPU): each function, and Metalium's routine for it."""

from enum import StrEnum
from typing import Self


class Function(StrEnum):
    """What the vector unit computes. Comparisons give 1 or 0."""

    operands: int
    """How many slots it reads, or 0 for a member that only names an init."""
    routine: str
    """Its name in the compute API."""
    header: str
    """Empty if the routine is tilec's own, and comes with the emitted kernels."""

    def __new__(cls, word: str, operands: int = 0, routine: str = "", header: str = "") -> Self:
        self = str.__new__(cls, word)
        self._value_, self.operands, self.routine, self.header = word, operands, routine, header
        return self

    @property
    def init(self) -> str:
        return "rounding_op_tile_init" if self is Function.FLOOR else f"{self.routine}_init"

    NEG = "neg", 1, "negative_tile", "eltwise_unary/negative"
    ABS = "abs", 1, "abs_tile", "compute_kernel_api"
    EXP = "exp", 1, "exp_tile", "eltwise_unary/exp"
    LOG = "log", 1, "log_tile", "compute_kernel_api"
    SQRT = "sqrt", 1, "sqrt_tile", "eltwise_unary/sqrt"
    RSQRT = "rsqrt", 1, "rsqrt_tile", "eltwise_unary/rsqrt"
    RECIPROCAL = "reciprocal", 1, "recip_tile", "eltwise_unary/recip"
    TANH = "tanh", 1, "tanh_tile", "compute_kernel_api"
    SIGMOID = "sigmoid", 1, "sigmoid_tile", "compute_kernel_api"
    ROUGH_GELU = "rough_gelu", 1, "gelu_tile", "eltwise_unary/gelu"
    """The routine's `approximate` form, by table. Its exact one is opaque."""
    RELU = "relu", 1, "relu_tile", "eltwise_unary/relu"
    SQUARE = "square", 1, "square_tile", "compute_kernel_api"
    FLOOR = "floor", 1, "floor_tile", "eltwise_unary/rounding"
    ROUND_BF16 = "round_bf16", 1, "round_bf16_tile"
    ROUND_F16 = "round_f16", 1, "round_f16_tile"
    EQZ = "eqz", 1, "eqz_tile", "eltwise_unary/comp"
    NEZ = "nez", 1, "nez_tile", "eltwise_unary/comp"
    LTZ = "ltz", 1, "ltz_tile", "eltwise_unary/comp"
    LEZ = "lez", 1, "lez_tile", "eltwise_unary/comp"
    GTZ = "gtz", 1, "gtz_tile", "eltwise_unary/comp"
    GEZ = "gez", 1, "gez_tile", "eltwise_unary/comp"

    RSUB = "rsub", 2, "rsub_binary_tile", "eltwise_binary_sfpu"
    """The second operand minus the first."""
    ADD = "add", 2, "add_binary_tile", "eltwise_binary_sfpu"
    SUB = "sub", 2, "sub_binary_tile", "eltwise_binary_sfpu"
    MUL = "mul", 2, "mul_binary_tile", "eltwise_binary_sfpu"
    DIV = "div", 2, "div_binary_tile", "eltwise_binary_sfpu"
    MAX = "max", 2, "binary_max_tile", "binary_max_min"
    """`max` and `min` put a NaN beyond the infinity of its sign, and so may drop it."""
    MIN = "min", 2, "binary_min_tile", "binary_max_min"
    MAXIMUM = "maximum", 2, "maximum_tile"
    """`maximum` and `minimum` give NaN if either operand is one."""
    MINIMUM = "minimum", 2, "minimum_tile"
    EQ = "eq", 2, "eq_binary_tile", "eltwise_binary_sfpu"
    NE = "ne", 2, "ne_binary_tile", "eltwise_binary_sfpu"
    LT = "lt", 2, "lt_binary_tile", "eltwise_binary_sfpu"
    LE = "le", 2, "le_binary_tile", "eltwise_binary_sfpu"
    GT = "gt", 2, "gt_binary_tile", "eltwise_binary_sfpu"
    GE = "ge", 2, "ge_binary_tile", "eltwise_binary_sfpu"

    SCALAR = "scalar", 0, "binop_with_scalar_tile", "eltwise_unary/binop_with_scalar"
    """All of `tensix.sfpu_scalar`."""
    FILL = "fill", 0, "fill_tile", "eltwise_unary/fill"
    WHERE = "where", 0, "where_tile", "eltwise_unary/where"
    REDUCE = "reduce", 0, "fold_tile"


MANNERS = {
    option: tuple(map(Function, words.split()))
    for option, words in {
        "approximate": "exp log sqrt rsqrt reciprocal tanh sigmoid rough_gelu",
        "part": "exp reciprocal sigmoid max min",
        "packer": "exp tanh sigmoid",
    }.items()
}
"""The options of vector ops, and the functions whose routines have each."""

PLAIN = {
    *map(Function, ["neg", "abs", "relu", "rsub", "add", "sub", "mul", "scalar", "fill"]),
    *(each for each in Function if not each.header),
}
"""Their routines need only what every init of the vector unit does: they use no constants or macros of their own."""
