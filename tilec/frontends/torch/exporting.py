"""A module as a graph of the ATen ops that have rules, as far as PyTorch's decompositions can take it."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch._decomp import decomposition_table
from torch.export import ExportedProgram
from torch.utils._pytree import tree_map

from tilec.frontends.numpy.positions import position_of_fault
from tilec.frontends.spec import Spec
from tilec.frontends.torch.rules import KEPT
from tilec.support.diagnostics import Error

_ALSO_DECOMPOSED = """
    native_group_norm _native_batch_norm_legit _native_batch_norm_legit_functional _adaptive_avg_pool2d
    adaptive_max_pool2d upsample_nearest2d upsample_bilinear2d upsample_bicubic2d linalg_vector_norm addmv dot vdot
    var_mean std std_mean leaky_relu elu grid_sampler_2d
"""


def as_tensor(array: Any, device: Any = "cpu") -> Any:
    if isinstance(array, Spec):
        return torch.zeros(array.shape, dtype=getattr(torch, array.dtype.name), device=device)
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.name == "bfloat16":
        return as_tensor(array.view(np.int16), device).view(torch.bfloat16)
    return torch.tensor(array.copy(), device=device)


def name_of(op: Any) -> str:
    return str(op).removeprefix("aten.")


@cache
def _decompositions() -> dict[Any, Any]:
    wanted = _ALSO_DECOMPOSED.split()
    table = {op: it for op, it in decomposition_table.items() if name_of(op).partition(".")[0] in wanted}
    table |= torch.export.default_decompositions().materialize()
    return {op: it for op, it in table.items() if not KEPT & {name_of(op), name_of(op).partition(".")[0]}}


def exported(source: Any, example_inputs: Sequence[Any] | None) -> ExportedProgram:
    if not isinstance(source, ExportedProgram) and not isinstance(example_inputs, tuple | list):
        raise Error("a module needs a tuple of example inputs", fix="pass example_inputs=(x,)")
    try:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # They are about PyTorch's own calls.
            if not isinstance(source, ExportedProgram):
                device = next((each.device for each in source.parameters()), "cpu")
                inputs = tree_map(lambda x: as_tensor(x, device), tuple(example_inputs or ()))
                source = torch.export.export(source, inputs)
            return source.run_decompositions(dict(_decompositions()))
    except Exception as error:
        message = f"torch.export raised {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        fix = "return only tensors (use_cache=False in transformers), and let no shape or branch depend on their values"
        raise Error(message, position_of_fault(error), fix=fix, kind="unsupported") from error
