"""A family from outside the package, with its own chip, option, dialect, pass, machine and emitter."""

from dataclasses import dataclass

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.chip import Chip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.support.backend import Backend
from tilec.support.options import Options, number, option


@dataclass(frozen=True)
class AbacusChip(Chip):
    family = "abacus"
    beads: int


@dataclass(frozen=True)
class AbacusOptions(Options):
    rods: int = option(16, number(1), "the most rows in a block")


@irdl_op_definition
class ClearOp(IRDLOperation):
    name = "abacus.clear"


@dataclass(frozen=True)
class ClearAfterLaunches(ModulePass):
    name = "abacus-clear"

    def apply(self, ctx, op):
        for launch in ops_in(op, tile.LaunchOp):
            Builder.after(launch).insert(ClearOp())


class Abacus(Backend):
    chips, options, language = (AbacusChip("abacus1", 4096),), AbacusOptions, "beads"
    dialects = {"abacus": lambda: Dialect("abacus", [ClearOp])}
    passes = {ClearAfterLaunches.name: lambda: ClearAfterLaunches}

    def block_target(self, chip, options):
        from tilec.passes.tile.target import BlockLimits, BlockTarget

        class Target(BlockTarget):
            limits = BlockLimits(("f32",), chip.beads, max_block=(options.rods, 64))

        return Target(chip, options)

    def machine(self, run):
        from tilec.interpreter.reference import Machine

        class Frame(Machine):
            def launch(self, op, tensors):
                if not isinstance(op, ClearOp):
                    super().launch(op, tensors)

        return Frame(run)

    def emit(self, function, options):
        counts = (launch.counts for launch, _ in launches_of(function, tile.LaunchOp))
        return {"beads.txt": "".join(f"slide {each} on {options.rods} rods\n" for each in counts)}


BACKEND = Abacus()
