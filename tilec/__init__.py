"""tilec compiles tensor programs for tile accelerators, proves them legal and runs them with no card."""

from typing import TYPE_CHECKING

from tilec.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tilec import testing, ttg
    from tilec.api.compiler import compile, pipeline
    from tilec.api.composites import (
        attention,
        conv2d,
        erf,
        gelu,
        layer_norm,
        matmul,
        rms_norm,
        softmax,
        top_k,
    )
    from tilec.api.just_in_time import jit
    from tilec.api.program import Program, Result
    from tilec.api.tuning.launches import tune
    from tilec.frontends.spec import spec
    from tilec.hardware.catalog import chip
    from tilec.support.diagnostics import Error

__version__ = "0.1.0"

__all__ = [
    "Error",
    "Program",
    "Result",
    "attention",
    "chip",
    "compile",
    "conv2d",
    "erf",
    "gelu",
    "jit",
    "layer_norm",
    "matmul",
    "pipeline",
    "rms_norm",
    "softmax",
    "spec",
    "testing",
    "top_k",
    "ttg",
    "tune",
]

__getattr__ = lazy_exports(
    {
        "tilec.api.compiler": "compile pipeline",
        "tilec.api.composites": "attention conv2d erf gelu layer_norm matmul rms_norm softmax top_k",
        "tilec.support.diagnostics": "Error",
        "tilec.hardware.catalog": "chip",
        "tilec.frontends.spec": "spec",
        "tilec.api.just_in_time": "jit",
        "tilec.api.program": "Program Result",
        "tilec.api.tuning.launches": "tune",
    },
    submodules=("tilec.passes", "tilec.testing", "tilec.ttg"),
)
