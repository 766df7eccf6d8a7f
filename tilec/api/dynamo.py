"""The back end behind `torch.compile(model, backend="tilec")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map_only

from tilec.api.compiler import compile
from tilec.dialects.signature import UPDATED_BY, argument_marks
from tilec.frontends.arrays import as_array
from tilec.frontends.torch.exporting import as_tensor, dotted, exported
from tilec.support.diagnostics import UsageError


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: Any = None,
) -> Callable[..., Any]:
    """It compiles at the first call with each set of sizes and numbers, since Dynamo's graph may serve many."""
    if mode is not None:
        raise UsageError(
            f"tilec has no mode {mode!r}", fix="drop it, and give those of tilec.compile as `options`"
        )
    names, compiled = _weight_names(graph, example_inputs), dict[Any, _Specialised]()
    nodes = enumerate(graph.graph.find_nodes(op="placeholder"))
    numbers = [position for position, node in nodes if _is_number(node)]

    def run(*arguments: Any) -> list[Any]:
        layouts = tree_map_only(torch.Tensor, lambda x: (x.shape, x.stride()), arguments)
        key = *layouts, *(repr(arguments[position].item()) for position in numbers)
        if key not in compiled:
            compiled[key] = _Specialised(graph, names, numbers, arguments, options or {})
        return compiled[key](arguments)

    return run


def _weight_names(graph: GraphModule, examples: Sequence[Any]) -> dict[int, str]:
    """By position among the graph's inputs. Two models in one graph may call their parameters the same."""
    names: dict[int, str] = {}
    for position, (node, value) in enumerate(zip(graph.graph.nodes, examples, strict=False)):
        source = node.meta["grapharg"].source.name
        if isinstance(value, torch.nn.Parameter) or (
            isinstance(value, torch.Tensor) and "._buffers[" in source
        ):
            name = dotted(source)
            names[position] = node.name if not name or name in names.values() else name
    return names


def _is_number(node: Node) -> bool:
    """Dynamo passes a Python float that has changed as a tensor, and reads it with `item`."""
    return node.meta["grapharg"].pass_arg_as_tensor and not node.meta["grapharg"].is_tensor


class _Specialised:
    """Dynamo passes weights as inputs. Here they are a module's again, so that the compiler lays them out."""

    def __init__(
        self,
        graph: GraphModule,
        names: Mapping[int, str],
        numbers: Sequence[int],
        arguments: Sequence[Any],
        options: Mapping[str, Any],
    ) -> None:
        self.names, copy = names, deepcopy(graph.graph)
        slots = {position: f"weight_{position}" for position in names}  # A module cannot hold just any name.
        for position, node in enumerate(copy.find_nodes(op="placeholder")):
            for read in [user for user in node.users if position in numbers and user.target == "item"]:
                _replace(read, arguments[position].item())
            if position in slots:
                node.op, node.target = "get_attr", slots[position]
        held = dict(graph.named_children()) | {slot: arguments[position] for position, slot in slots.items()}
        module = GraphModule(held, copy)
        source = exported(module, self._inputs(arguments))
        _rename(source, {slots[position]: name for position, name in names.items()})
        self.program = compile(source, **options)
        with FakeTensorMode(), torch.no_grad():
            self.fakes = tree_map_only(torch.Tensor, _apart, arguments)
            weights = {slot: self.fakes[position] for position, slot in slots.items()}
            self.results = torch.func.functional_call(module, weights, tuple(self._inputs(self.fakes)))

    def _inputs(self, arguments: Sequence[Any]) -> list[Any]:
        return [value for position, value in enumerate(arguments) if position not in self.names]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        weights = self.program.weights
        assert weights is not None
        weights.update({name: arguments[position] for position, name in self.names.items()})
        tensors = [*filter(torch.is_tensor, self._inputs(arguments))]
        outputs, function = self.program.run(*tensors).outputs, self.program.function
        changed = [x for at, x in enumerate(tensors) if UPDATED_BY in argument_marks(function, at)]
        for position, name in self.names.items():
            if weights[name] is not arguments[position]:
                arguments[position].data.copy_(as_tensor(weights[name]))
                changed.append(arguments[position])
        torch.autograd.graph.increment_version(changed)
        return self._as_in_eager(arguments, outputs)

    def _as_in_eager(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
        """Code after the graph counts on the strides of its results, and on which of them share memory."""
        pairs = [(fake, x) for fake, x in zip(self.fakes, arguments, strict=True) if torch.is_tensor(x)]
        inputs = {
            fake.untyped_storage(): (x, x.storage_offset() - fake.storage_offset()) for fake, x in pairs
        }
        same = {id(fake): x for fake, x in pairs}
        memories, results, arrays = dict(inputs), list[Any](), iter(outputs)
        for like in self.results:
            array = None if like is None else next(arrays)
            if id(like) in same:
                like = same[id(like)]
            elif isinstance(like, torch.Tensor):
                if (storage := like.untyped_storage()) not in memories:
                    memories[storage] = torch.empty(storage.nbytes() // like.itemsize, dtype=like.dtype), 0
                base, shift = memories[storage]
                like = base.detach().as_strided(like.shape, like.stride(), like.storage_offset() + shift)
                if storage not in inputs:
                    np.copyto(as_array(like), np.asarray(array), casting="unsafe")
            results.append(like)
        return results


def _apart(x: torch.Tensor) -> torch.Tensor:
    """Laid out as `x` is, in memory of its own: what one call's arguments share, the next one's may not."""
    memory = torch.empty(x.untyped_storage().nbytes() // x.itemsize, dtype=x.dtype)
    return memory.as_strided(x.shape, x.stride(), x.storage_offset())


def _rename(program: ExportedProgram, names: Mapping[Any, str]) -> None:
    for spec in (*program.graph_signature.input_specs, *program.graph_signature.output_specs):
        spec.target = names.get(spec.target, spec.target)
    program.state_dict.update({name: program.state_dict.pop(old) for old, name in names.items()})


def _replace(node: Node, number: Any) -> None:
    for user in list(node.users):
        user.args, user.kwargs = map_arg((user.args, user.kwargs), lambda it: number if it is node else it)  # pyright: ignore
    node.graph.erase_node(node)
