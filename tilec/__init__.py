"""tilec compiles tensor programs for tile accelerators, proves them legal and runs them with no card."""

from typing import TYPE_CHECKING

from tilec._lazy import lazy_exports

if TYPE_CHECKING:
    from tilec import testing, ttg
    from tilec.api import compile, pipeline
    from tilec.composites import attention, conv2d, gelu, layer_norm, matmul, rms_norm, softmax
    from tilec.diagnostics import Error
    from tilec.hardware.catalog import chip
    from tilec.just_in_time import jit
    from tilec.program import Program, Result

__version__ = "0.1.0"

__all__ = [
    "Error",
    "Program",
    "Result",
    "attention",
    "chip",
    "compile",
    "conv2d",
    "gelu",
    "jit",
    "layer_norm",
    "matmul",
    "pipeline",
    "rms_norm",
    "softmax",
    "testing",
    "ttg",
]

__getattr__ = lazy_exports(
    {
        "tilec.api": "compile pipeline",
        "tilec.composites": "attention conv2d gelu layer_norm matmul rms_norm softmax",
        "tilec.diagnostics": "Error",
        "tilec.hardware.catalog": "chip",
        "tilec.just_in_time": "jit",
        "tilec.program": "Program Result",
    },
    submodules=("tilec.passes", "tilec.testing", "tilec.ttg"),
)
