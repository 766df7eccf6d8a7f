"""A module as a graph of the ATen ops that have rules, as far as PyTorch's decompositions can take it."""

from __future__ import annotations

import ast
import logging
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.utils._pytree import tree_map

from tilec.dialects.tile.arrays import ML_FLOATS
from tilec.frontends.positions import current_position, position_of_fault
from tilec.frontends.spec import Spec
from tilec.frontends.torch.decompositions import decompositions
from tilec.support.diagnostics import Error, Position

_FIXES = {
    "data.dependent|DataDependent": "let no shape or branch depend on a tensor's values; torch.where can choose",
    "pytree|known type": "return only tensors (use_cache=False in transformers)",
    "": "check that the model runs on the example inputs, and that no two tensors that it changes share memory",
}
_PATH_PART = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|([^.\[\]'"]+)""")
_DECOMPOSED = WeakSet[Any]()


def as_tensor(array: Any, device: Any = "cpu") -> Any:
    """A tensor of its own: `torch.export` would take two examples that are one tensor for one input."""
    if isinstance(array, torch.Tensor):
        return array.detach().to(device, copy=True)
    if isinstance(array, Spec):
        return torch.zeros(array.shape, dtype=getattr(torch, array.dtype.name), device=device)
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.name in ML_FLOATS:
        return as_tensor(array.view(f"i{array.itemsize}"), device).view(getattr(torch, array.dtype.name))
    return torch.tensor(array.copy(), device=device)


def dotted(path: str) -> str:
    """`fc.0.bias`, as a `state_dict` has it, for Dynamo's `L['self']._modules['fc'][0]._parameters['bias']`."""
    if not re.search(r"\b[LG]\['", path):
        return path
    inner = re.sub(r"^L\['args'\]\[\d+\]|^[LG]\['\w+'\]|\._(modules|parameters|buffers)\b", "", path)
    return ".".join(name or ast.literal_eval(key) for key, name in _PATH_PART.findall(inner))


def _saved(path: Path) -> ExportedProgram:
    at, logger = Position(str(path)), logging.getLogger("torch.export")
    logger.addFilter(silence := lambda _: False)  # It logs a traceback for a damaged file.
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            return torch.export.load(stream)
    except OSError as error:
        raise Error(f"cannot read this file: {error.strerror}", at, fix="check the path") from None
    except Exception as error:
        fix = f"save it with torch.export.save, in PyTorch {torch.__version__.partition('+')[0]}"
        raise Error("this is not an exported model", at, fix=fix) from error
    finally:
        logger.removeFilter(silence)


def exported(source: Any, example_inputs: Sequence[Any] | None) -> ExportedProgram:
    """`source` is a module, an `ExportedProgram`, or the path of one."""
    if isinstance(source, Path):
        source = _saved(source)
    if source in _DECOMPOSED:
        return source
    if not isinstance(source, ExportedProgram) and not isinstance(example_inputs, tuple | list):
        raise Error("a module needs a tuple of example inputs", fix="pass example_inputs=(x,)")
    try:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # They are about PyTorch's own calls.
            if not isinstance(source, ExportedProgram):
                device = next((each.device for each in source.parameters()), "cpu")
                inputs = tree_map(lambda x: as_tensor(x, device), tuple(example_inputs or ()))
                source = torch.export.export(source, inputs)
            _DECOMPOSED.add(program := source.run_decompositions(dict(decompositions())))
            return program
    except Exception as error:
        message = f"torch.export raised {type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        fix = next(fix for symptom, fix in _FIXES.items() if re.search(symptom, message))
        raise Error(
            message, position_of_fault(error) or current_position(), fix=fix, kind="unsupported"
        ) from error
