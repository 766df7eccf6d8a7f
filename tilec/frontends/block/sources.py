"""Copy propagation. A block cannot be sliced, so part of a local that is a plain copy is loaded from its source."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tilec.frontends.block.steps import Contents, Node, Step, Storage, StorageWindow, written_in


@dataclass(frozen=True)
class CopySource:
    """A window of a local that is a copy of `source`. `finds` is how much of that had been written then."""

    window: StorageWindow
    source: StorageWindow
    finds: Contents

    def of(self, part: StorageWindow) -> StorageWindow:
        source = self.source
        for axis, (each, whole) in enumerate(zip(part.slices, self.window.slices, strict=True)):
            source = source.part(axis, each.start - whole.start, each.size, each.step)
        return source


class CopySources(dict[Storage, CopySource]):
    """What each local is known to be a copy of. Unlike a block, this lasts from launch to launch."""

    def note(self, step: Step) -> None:
        output = step.output
        if step.name in ("copy", "dma_in") and output.storage.is_local and not (step.adds or output.view):
            (source,) = step.inputs
            if source.shape == output.shape and source.storage is not output.storage:
                self[output.storage] = CopySource(output, source, step.found_in(source))

    def forget(self, written: set[Storage]) -> None:
        for local, origin in list(self.items()):
            if local in written or (origin.source.storage in written and origin.finds is not Contents.NONE):
                del self[local]

    @contextmanager
    def around(self, nodes: Sequence[Node]) -> Generator[None]:
        """Around a loop's body: a copy that the body invalidates holds neither on entry nor on exit."""
        self.forget(written := written_in(nodes))
        yield
        self.forget(written)
