"""The back end behind `torch.compile(model, backend="tilec")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from tilec.api.compiler import compile
from tilec.api.program import Program
from tilec.frontends.torch.exporting import as_tensor, exported


class _Captured(torch.nn.Module):
    """Dynamo passes parameters as inputs. Here they are a module's again, so that the compiler lays them out."""

    def __init__(self, graph: torch.fx.GraphModule, arguments: Sequence[Any]) -> None:
        super().__init__()
        self.graph, self.names = graph, dict[int, str]()
        for position, (node, value) in enumerate(zip(graph.graph.nodes, arguments, strict=False)):
            if isinstance(value, torch.nn.Parameter):
                self.names[position] = node.name
                self.register_parameter(node.name, value)

    def forward(self, *inputs: Any) -> Any:
        others, count = iter(inputs), len(inputs) + len(self.names)
        return self.graph(
            *(getattr(self, self.names[at]) if at in self.names else next(others) for at in range(count))
        )

    def inputs_among(self, arguments: Sequence[Any]) -> list[Any]:
        return [value for position, value in enumerate(arguments) if position not in self.names]


def backend(
    graph: torch.fx.GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """It compiles at the first call with each set of sizes, since Dynamo may hand over a graph that serves many."""
    compiled: dict[Any, tuple[_Captured, Program, list[Any]]] = {}

    def run(*arguments: Any) -> list[Any]:
        key = tuple(tree_map_only(torch.Tensor, lambda x: x.shape, arguments))
        if key not in compiled:
            module = _Captured(graph, arguments)
            source = exported(module, module.inputs_among(arguments))
            results = source.graph.output_node().args[0][-len(source.graph_signature.user_outputs) :]  # pyright: ignore
            examples = [getattr(each, "meta", {"val": each})["val"] for each in results]  # pyright: ignore
            compiled[key] = module, compile(source, **options or {}), examples
        module, program, examples = compiled[key]
        assert program.weights is not None
        program.weights.update({name: arguments[position] for position, name in module.names.items()})
        inputs = [each for each in module.inputs_among(arguments) if isinstance(each, torch.Tensor)]
        outputs = iter(program.run(*inputs).outputs)
        for position, name in module.names.items():
            if program.weights[name] is not arguments[position]:  # The graph has changed it.
                arguments[position].data.copy_(as_tensor(program.weights[name]))
        results = [(like, None if like is None else next(outputs)) for like in examples]
        return [
            as_tensor(x).to(like.dtype) if isinstance(like, torch.Tensor) else like for like, x in results
        ]

    return run
