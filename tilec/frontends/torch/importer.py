"""Walks an exported graph. What depends on no input is computed now, by PyTorch."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr

from tilec.dialects.config import entry_function
from tilec.dialects.signature import TIED_TO, UPDATED_BY, WEIGHT, mark_argument
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.syntax import integer
from tilec.frontends.arrays import as_array
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import lift
from tilec.frontends.numpy.traced import Traced
from tilec.frontends.positions import current_position
from tilec.frontends.torch.exporting import dotted, exported
from tilec.frontends.torch.layout import lay_out_weights
from tilec.frontends.torch.pointwise import POINTWISE, apply_pointwise
from tilec.frontends.torch.rules import RULES, TAKE_CONSTANTS, name_of, numpy_dtype, refuse
from tilec.support.diagnostics import Error, Position, located, warn
from tilec.support.progress import show_layer, show_step
from tilec.support.storage import Storage

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_IN_TORCH = re.compile(r"[/\\]torch[/\\]|^<")
_READ_ONLY_SHAPES = re.compile(r"(?!rand)\w+_like\.|new_(?!empty_strided)")


def import_program(
    source: Any, example_inputs: Sequence[Any] | None, storage: Storage, tiled: bool, tuned: bool = True
) -> tuple[ModuleOp, dict[str, Array]]:
    """The module's function, and the data of its weights by name."""
    show_step("compiling", "torch.export", 0)
    at = Position(str(source)) if isinstance(source, Path) else current_position()
    importer = _Importer(exported(source, example_inputs), at)
    show_step("compiling", "importing", 0)
    module = importer.run()
    lay_out_weights(entry_function(module), storage, tiled, tuned)
    return module, importer.weights


def _position_of(node: Node, otherwise: Position | None) -> Position | None:
    frames = [
        each for each in _FRAME.findall(node.meta.get("stack_trace") or "") if not _IN_TORCH.search(each[0])
    ]
    line = Position.of_line(frames[-1][0], int(frames[-1][1])) if frames else otherwise
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()] or [""]
    return line and replace(line, layer=dotted([path for path in paths if path.startswith(paths[0])][-1]))


class _Importer:
    def __init__(self, program: ExportedProgram, at: Position | None) -> None:
        self.program, self.at, self.graph = program, at, Graph()
        self.values: dict[Node, Any] = {}
        """A traced array, a constant tensor, a number, or a tuple of them."""
        self.weights: dict[str, Array] = {}
        self.positions: dict[str, int] = {}
        """Of the arguments, by the names that the outputs know them by."""
        self.names = defaultdict[int, list[str]](list)
        """Those of each weight, by the identity of its tensor."""

    def run(self) -> ModuleOp:
        signature, nodes = self.program.graph_signature, list(self.program.graph.nodes)
        with located(at := self.at):
            inputs = zip(signature.input_specs, nodes, strict=False)
            for spec, node in sorted(inputs, key=lambda pair: pair[0].kind is not InputKind.USER_INPUT):
                self.values[node] = self._input(spec, node)
            for node in nodes[len(signature.input_specs) : -1]:
                self.graph.at = _position_of(node, at)
                show_layer(self.graph.at)
                with located(self.graph.at):
                    self.values[node] = self._evaluate(node)
            given = zip(signature.output_specs, map_arg(nodes[-1].args[0], self.values.get), strict=True)
            outputs = [(spec, value) for spec, value in given if value is not None]
            outputs.sort(key=lambda pair: pair[0].kind is not OutputKind.USER_OUTPUT)
            module = self.graph.finish([self._traced(value).value for _, value in outputs], at)
        function = entry_function(module)
        for names in self.names.values():
            for name in names:
                mark_argument(function, self.positions[name], WEIGHT, StringAttr(name))
                if others := [StringAttr(other) for other in names if other != name]:
                    mark_argument(function, self.positions[name], TIED_TO, ArrayAttr(others))
        for index, (spec, value) in enumerate(outputs):
            if spec.kind is not OutputKind.USER_OUTPUT:
                mark_argument(function, self.positions[str(spec.target)], UPDATED_BY, integer(index))
                if value.dtype in (torch.float64, np.float64):
                    warn(f"'{spec.target}' is float64, and changing it rounds all of it to float32", at)
        return module

    def _input(self, spec: Any, node: Node) -> Any:
        """What a checkpoint would hold is a weight, and so is a buffer that changes. The rest is constant."""
        example, name = node.meta.get("val"), spec.target or node.name
        if spec.kind is InputKind.TOKEN or not isinstance(example, torch.Tensor):
            return example
        if not all(isinstance(size, int) for size in example.shape):
            refuse(f"the dynamic shape of '{name}'", fix="export once for each size")
        if spec.kind is not InputKind.USER_INPUT:
            data: Any = self.program.state_dict.get(name, self.program.constants.get(name))
            changes = name in self.program.graph_signature.buffers_to_mutate.values()
            if not (changes or data.is_meta or name in self.program.state_dict):
                return data.detach()
            self.names[id(data)].append(name)
            self.weights |= {} if data.is_meta else {name: np.asarray(as_array(data), order="C")}
        self.positions[name] = len(self.graph.block.args)
        argument = self.graph.argument(example.shape, dtype := numpy_dtype(example.dtype))
        hint = re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
        argument.name_hint = hint if hint.strip("_0123456789") else None  # xDSL drops a numeric suffix.
        return Traced(self.graph, argument, dtype)

    def _traced(self, x: Any) -> Traced:
        if isinstance(x, torch.Tensor):
            return lift(self.graph, as_array(x), numpy_dtype(x.dtype))
        return x if isinstance(x, Traced) else lift(self.graph, x)

    def _evaluate(self, node: Node) -> Any:
        op: Any = node.target
        name, (args, kwargs) = name_of(op), cast(Any, map_arg((node.args, node.kwargs), self.values.get))
        if op is operator.getitem:
            return self._as_declared(part() if callable(part := args[0][args[1]]) else part, node)
        if name.startswith("_assert_tensor_metadata"):
            return None
        if name == "with_effects":
            refuse(str(args[1]))
        if not isinstance(op, torch._ops.OpOverload):
            refuse(
                f"{node.name}, which is not an ATen op,", fix="use static shapes, and torch.where to choose"
            )
        if torch.Tag.nondeterministic_seeded in op.tags and name.partition(".")[0] not in RULES:
            refuse(f"{op}, which is random,", fix="call model.eval(), or pass its result in")
        if reads_only_shape := _READ_ONLY_SHAPES.match(name) and len(node.all_input_nodes) == 1:
            like = node.all_input_nodes[0].meta["val"]
            args = (torch.empty(like.shape, dtype=like.dtype), *args[1:])
        if reads_only_shape or not any(
            isinstance(self.values[each], Traced) for each in node.all_input_nodes
        ):
            try:
                folded = op(*args, **kwargs | {"device": "cpu"} if "device" in kwargs else kwargs)
            except (IndexError, RuntimeError) as error:
                raise Error(f"{op}: {error}", fix="check that the model runs in eager mode") from None
            return folded.zero_() if "empty" in name else folded
        return self._as_declared(self._apply(node, name, args, kwargs), node)

    def _apply(self, node: Node, name: str, args: Any, kwargs: Any) -> Any:
        if (rule := RULES.get(name) or RULES.get(name.partition(".")[0])) is None:
            refuse(str(node.target))
        example = node.meta.get("val")
        if not all(isinstance(size, int) for size in getattr(example, "shape", ())):
            refuse(f"{node.target}, whose shape depends on data here,", fix="use torch.where")
        if isinstance(example, torch.Tensor) and not example.numel():
            return torch.empty(example.shape, dtype=example.dtype)
        convert: Any = as_array if rule in TAKE_CONSTANTS else self._traced
        args, kwargs = map_aggregate((args, kwargs), lambda x: convert(x) if torch.is_tensor(x) else x)
        ignored = ("memory_format", "layout", "device", "pin_memory", "non_blocking")
        kwargs = {key: value for key, value in kwargs.items() if key not in ignored}
        try:
            return apply_pointwise(rule, node, args, kwargs) if rule in POINTWISE else rule(*args, **kwargs)
        except Error as error:
            error.message = f"{node.target}: {error.message}"
            raise

    def _as_declared(self, value: Any, node: Node) -> Any:
        if not isinstance(value, Traced | np.ndarray):
            return value
        example = node.meta["val"]
        result: Any = lift(self.graph, value, numpy_dtype(example.dtype))
        assert result.size == example.numel(), f"the rule for {node.target} gives {result.shape}"
        return result.like(self.graph.reshape(result.value, example.shape))
