"""`weights.py`, which goes with any family's source: it reads a model's weights from a checkpoint."""

from importlib.resources import files
from string import Template
from typing import Any

from xdsl.dialects import func

from tilec.codegen.printer import identifier
from tilec.dialects import tile
from tilec.dialects.recipes import RECIPE, Recipe, follow
from tilec.dialects.signature import HALF, PERMUTATION, host_type, in_halves, weight_marks, weight_names
from tilec.dialects.tile.arrays import dtype_of


class _Code(str):
    """Python that was made here, as opposed to a string from the IR."""


def _saved(leaf: Recipe) -> _Code:
    return _Code(f"Weight{(leaf['weight'], tuple(leaf['shape']), leaf['dtype'], leaf['dtype'])!a}(tensors)")


def _called(function: str, *arguments: Any) -> _Code:
    return _Code(f"np.{function}({', '.join(x if isinstance(x, _Code) else ascii(x) for x in arguments)})")


def weights_loader(function: func.FuncOp) -> dict[str, str]:
    """The file by its name, or nothing if the function has no weights."""
    types, halves = host_type(function).inputs.data, in_halves(function)[0]

    def row(position: int, marks: dict[str, Any]) -> str:
        shape = tile.shape_of(types[position])
        axes = tuple(marks[PERMUTATION].get_values()) if PERMUTATION in marks else None
        saved = tuple(shape[axes.index(axis)] for axis in range(len(shape))) if axes else shape
        dtypes = [dtype_of(tile.element_of(each)).name for each in (types[position], function.args[position])]
        if RECIPE in marks:
            return f"    lambda tensors: {follow(marks[RECIPE], _saved, _called)}.astype({dtypes[1]!a}, order='C'),\n"
        return f"    Weight{(weight_names(marks), saved, *dtypes, axes, halves[position])!a},\n"

    rows = "".join(row(*each) for each in weight_marks(function).items())
    template = Template(files("tilec.emit").joinpath("weights.py.in").read_text("utf-8"))
    text = template.substitute(name=identifier(function.sym_name.data), half=HALF, weights=rows)
    return {"weights.py": text} if rows else {}
