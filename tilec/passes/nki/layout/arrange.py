"""Rewrites a launch in its chosen layouts, so that every block has its partition dimension first."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.nki import Engine, EngineAttr
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused
from tilec.passes.nki.blocks import MOVED_BY
from tilec.passes.nki.layout.model import LayoutModel, extent_in, is_derived
from tilec.passes.nki.layout.solver import Assignment
from tilec.passes.tile.rebuild import Rebuilder


def arrange(model: LayoutModel, assignment: Assignment) -> tile.LaunchOp:
    """Replace the model's launch, and return the new one."""
    old = model.launch
    new = Builder.before(old).insert(tile.LaunchOp(old.counts, old.spread, old.cores))
    new.attributes |= old.attributes
    _Arranger(model, assignment, Builder.at_end(new.body.block)).rebuild_launch(old, new.indices)
    erase_unused(new)
    return new


class _Arranger(Rebuilder[Builder]):
    def __init__(self, model: LayoutModel, assignment: Assignment, builder: Builder) -> None:
        super().__init__(builder)
        self.model, self.assignment = model, assignment
        self.versions: dict[tuple[SSAValue, int], SSAValue] = {}
        """Each old value in each layout that is wanted. In layout 1 it is the transpose."""

    def _layout(self, value: SSAValue) -> int:
        return self.model.layouts[value].under(self.assignment)

    def _operands(self, op: Operation) -> list[SSAValue]:
        """The blocks that `op` uses, each in the layout that it wants."""
        wanted = self.model.operand_layouts[op].items()
        return [self.versions[op.operands[at], layout.under(self.assignment)] for at, layout in wanted]

    def _transpose(self, value: SSAValue, engine: Engine | None = None) -> SSAValue:
        op = tile.TransposeOp(value)
        if engine is not None:
            op.attributes[MOVED_BY] = EngineAttr(engine)
        return self.builder.value(op)

    def _define(self, old: SSAValue, new: SSAValue) -> None:
        """Record where `old` is made, and make its one transposed copy if anyone wants that."""
        layout = self._layout(old)
        self.versions[old, layout], new.name_hint = new, old.name_hint
        if users := self.model.wanting(old, 1 - layout, self.assignment):
            copy = self._transpose(new, self.model.transposer(old, layout, users))
            self.versions[old, 1 - layout], copy.name_hint = copy, old.name_hint and f"{old.name_hint}_t"

    def rebuild_loop(self, op: scf.ForOp) -> None:
        self.copy_loop(op, self._operands, self._define)

    def rebuild_primitive(self, op: Operation) -> None:
        if isinstance(op, tile.StoreOp):
            self._store(op)
        elif not is_derived(op):
            self._define(op.results[0], self._make(op, self._layout(op.results[0])))
        else:
            for layout in (0, 1):
                if self.model.wanting(op.results[0], layout, self.assignment):
                    self.versions[op.results[0], layout] = self._derive(op, layout)

    def _store(self, op: tile.StoreOp) -> None:
        (value,), (layout,) = self._operands(op), self.model.operand_layouts[op].values()
        block = self._transpose(value) if layout.under(self.assignment) else value
        self.builder.insert(tile.StoreOp(block, op.tensor, op.origin, op.row_axis))

    def _make(self, op: Operation, layout: int) -> SSAValue:
        operands = self._operands(op)
        match op:
            case tile.LoadOp():
                loaded = self.builder.value(op.clone())
                loaded.name_hint = None
                return self._transpose(loaded, Engine.DMA) if layout else loaded
            case tile.MatmulOp():
                # Both operands arrive as K x something. (A @ B).T is B.T @ A.T: the same pair, swapped.
                stationary, moving = (operands[layout], operands[1 - layout])
                into = None if op.into is None else operands[2]
                product = tile.MatmulOp(self._transpose(stationary), moving, tile.element_of(op.result), into)
                return self.builder.value(product)
            case tile.ReduceOp():
                return self.builder.value(tile.ReduceOp(op.kind.data, operands[0], op.axis ^ layout))
            case _:
                return self._reshaped(op, operands, layout)

    def _derive(self, op: Operation, layout: int) -> SSAValue:
        match op:
            case tile.TransposeOp():
                return self.versions[op.input, 1 - layout]
            case tile.IotaOp():
                return self.builder.value(
                    tile.IotaOp(op.axis ^ layout, _type_in(op.result, layout), op.start)
                )
            case _:
                return self._reshaped(op, [self.versions[value, layout] for value in op.operands], layout)

    def _reshaped(self, op: Operation, operands: list[SSAValue], layout: int) -> SSAValue:
        """An op that treats both axes alike."""
        (result,) = op.results
        new = op.create(
            operands=operands, result_types=[_type_in(result, layout)], properties=dict(op.properties)
        )
        return self.builder.value(new, result.name_hint)


def _type_in(value: SSAValue, layout: int) -> TensorType:
    return tile.tensor(extent_in(value, layout), tile.element_of(value))
