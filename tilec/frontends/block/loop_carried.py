"""Scalar promotion: which windows a loop keeps in blocks from one iteration to the next, instead of in DRAM."""

from __future__ import annotations

from collections.abc import Container, Sequence

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.frontends.block.steps import Phase, Step, Storage, StorageWindow, steps_in, written_in


class LoopCarried:
    """The blocks that are live into `phase`: invariant ones, accumulators, and others that it updates."""

    def __init__(self, phase: Phase, outer_symbols: Container[SSAValue]) -> None:
        steps = [step for step in steps_in(phase.body) if step.writes]
        incoming = [window for window in _read_first(steps) if _is_a_fixed_block(window, outer_symbols)]
        self.written = written_in(phase.body)
        self.products = [step for step in steps if step.name in ("matmul", "conv")]
        changed = [window for window in incoming if window.storage in self.written]
        self.constant = [window for window in incoming if window.storage.is_local and window not in changed]
        self.summed = [window for window in changed if self._only_sums_into(window, steps)]
        """At most one, which stays in the accumulator."""
        self.updated = [window for window in changed if window not in self.summed]

    def _only_sums_into(self, window: StorageWindow, steps: Sequence[Step]) -> bool:
        involved = [*self.products, *(step for step in steps if window in step.windows)]
        return len({step.arithmetic for step in involved}) == 1 and all(
            extends_a_sum(step) and step.output == window and window not in step.inputs for step in involved
        )


def extends_a_sum(step: Step) -> bool:
    """Whether `step` adds one product to a total that need not be converted before the next is added."""
    truncates = tile.is_float(step.arithmetic) and not tile.is_float(step.output.storage.element)
    is_one_product = step.name == "matmul" and max(step.output.shape[:-2], default=1) == 1
    return is_one_product and step.adds and not truncates


def _read_first(steps: Sequence[Step]) -> list[StorageWindow]:
    """The windows that `steps` read before writing, of storages that they use through no other window."""
    windows, first = dict[Storage, set[StorageWindow]](), list[StorageWindow]()
    for step in steps:
        first += [window for window in dict.fromkeys(step.reads) if window.storage not in windows]
        for window in step.windows:
            windows.setdefault(window.storage, set()).add(window)
    return [window for window in first if len(windows[window.storage]) == 1]


def _is_a_fixed_block(window: StorageWindow, outer_symbols: Container[SSAValue]) -> bool:
    symbols = (symbol for each in window.slices for symbol in each.start.values)
    return len(window.long_axes) < 2 and all(symbol in outer_symbols for symbol in symbols)
