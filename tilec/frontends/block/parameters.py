"""A kernel's inputs and outputs, and how its tensors lie in DRAM."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import FunctionType, TensorType

from tilec.dialects import tile
from tilec.frontends.block.declarations import Copy, Declarations
from tilec.frontends.block.statements import Statements
from tilec.frontends.block.steps import Step, Storage
from tilec.frontends.block.unfold import Unfolded
from tilec.support.diagnostics import Error


class Parameters:
    """Inputs are the parameters that the kernel reads, and outputs those that it writes."""

    def __init__(self, declared: Declarations, statements: Statements, unfolded: Unfolded) -> None:
        read = [copy for copy in declared.parameters if copy in statements.read]
        written = [copy for copy in declared.parameters if copy in statements.written]
        if not written:
            raise Error("this kernel writes none of its parameters", fix="end with copy(...; OUTPUT@tensor)")
        self._root, self.storages = unfolded.root, list(unfolded.tensors.values())
        stored = {
            copy: self._lay_out(copy, storage, copy in read, copy in written)
            for copy, storage in unfolded.tensors.items()
        }
        self.inputs, self.outputs = [stored[copy] for copy in read], [stored[copy] for copy in written]

        def types(copies: Sequence[Copy]) -> list[TensorType]:
            return [tile.tensor(unfolded.tensors[copy].shape, copy.element) for copy in copies]

        self.host_type = FunctionType.from_lists(types(read), types(written))

    def _lay_out(self, copy: Copy, storage: Storage, is_input: bool, is_output: bool) -> Storage:
        """The storage that has the declared layout."""
        if copy.tensor is None or (layout := copy.tensor.layout) is None:
            return storage
        if layout.strides[-1] > 1:
            # A store cannot skip elements, so the kernel works on a dense copy.
            dense = storage.viewed((*storage.shape, 1))
            self.storages.append(storage := Storage(storage.name, copy.element, dense.shape, copy))
            self._root.body[:0] = [Step("copy", [storage.whole], dense, copy.name.at)] * is_input
            self._root.body += [Step("copy", [dense], storage.whole, copy.name.at)] * is_output
        storage.padded = None if layout.stored_shape == storage.shape else layout.stored_shape
        storage.address = layout.address
        return storage
