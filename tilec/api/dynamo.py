"""The back end behind `torch.compile(model, backend="tilec")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_map_only

from tilec.api.compiler import compile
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
    numbers = [position for position, node in nodes if any(map(_reads_number, node.users))]

    def run(*arguments: Any) -> list[Any]:
        layouts = tree_map_only(torch.Tensor, lambda x: (x.shape, x.stride()), arguments)
        key = *layouts, *(repr(arguments[position].item()) for position in numbers)
        if key not in compiled:
            compiled[key] = _Specialised(graph, names, arguments, options or {})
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


def _reads_number(node: Node) -> bool:
    """Dynamo passes a Python float that has changed as a tensor, and reads it so."""
    return node.op == "call_method" and node.target == "item"


class _Specialised:
    """Dynamo passes weights as inputs. Here they are a module's again, so that the compiler lays them out."""

    def __init__(
        self,
        graph: GraphModule,
        names: Mapping[int, str],
        arguments: Sequence[Any],
        options: Mapping[str, Any],
    ) -> None:
        self.names, copy = names, deepcopy(graph.graph)
        for position, node in enumerate(copy.find_nodes(op="placeholder")):
            for read in [*filter(_reads_number, node.users)]:
                _replace(read, arguments[position].item())
            if position in names:
                node.op, node.target = "get_attr", names[position]
        held = dict(graph.named_children()) | {name: arguments[position] for position, name in names.items()}
        module = GraphModule(held, copy)
        self.program = compile(exported(module, self._inputs(arguments)), **options)
        with FakeTensorMode() as mode, torch.no_grad():
            self.fakes = tree_map_only(torch.Tensor, mode.from_tensor, arguments)
            weights = {name: self.fakes[position] for position, name in names.items()}
            self.results = torch.func.functional_call(module, weights, tuple(self._inputs(self.fakes)))

    def _inputs(self, arguments: Sequence[Any]) -> list[Any]:
        return [value for position, value in enumerate(arguments) if position not in self.names]

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        weights = self.program.weights
        assert weights is not None
        weights.update({name: arguments[position] for position, name in self.names.items()})
        outputs = self.program.run(*filter(torch.is_tensor, self._inputs(arguments))).outputs
        for position, name in self.names.items():
            if weights[name] is not arguments[position]:  # The graph has changed it.
                arguments[position].data.copy_(as_tensor(weights[name]))
        return self._as_in_eager(arguments, outputs)

    def _as_in_eager(self, arguments: Sequence[Any], outputs: Sequence[Any]) -> list[Any]:
        """Code after the graph counts on the strides of its results, and on which of them share memory."""
        pairs = [(fake, x) for fake, x in zip(self.fakes, arguments, strict=True) if torch.is_tensor(x)]
        inputs = {
            fake.untyped_storage(): (x, x.storage_offset() - fake.storage_offset()) for fake, x in pairs
        }
        memories, results, arrays = dict(inputs), list[Any](), iter(outputs)
        for like in self.results:
            array = None if like is None else next(arrays)
            if isinstance(like, torch.Tensor):
                if (storage := like.untyped_storage()) not in memories:
                    memories[storage] = torch.empty(storage.nbytes() // like.itemsize, dtype=like.dtype), 0
                base, shift = memories[storage]
                like = base.detach().as_strided(like.shape, like.stride(), like.storage_offset() + shift)
                if storage not in inputs:
                    np.copyto(as_array(like), np.asarray(array), casting="unsafe")
            results.append(like)
        return results


def _replace(node: Node, number: Any) -> None:
    for user in list(node.users):
        user.args, user.kwargs = map_arg((user.args, user.kwargs), lambda it: number if it is node else it)  # pyright: ignore
    node.graph.erase_node(node)
