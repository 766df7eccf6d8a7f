"""AWS Trainium's NeuronCores, through NKI."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tilec.hardware.nki import CHIPS, NeuronCore
from tilec.support.backend import Backend
from tilec.support.lazy import on_demand

if TYPE_CHECKING:
    from xdsl.dialects.func import FuncOp

    from tilec.analysis.estimate import Estimate
    from tilec.interpreter.host import Machine, Run
    from tilec.interpreter.indices import IndexUses
    from tilec.passes.tile.target import BlockTarget
    from tilec.support.options import Options


class NkiBackend(Backend):
    chips = CHIPS
    language = "nki-python"
    dialects = on_demand("tilec.dialects", {"nki": "nki:NKI"})
    passes = on_demand(
        "tilec.passes.nki",
        {
            "nki-expand-division": "expand_division:ExpandDivision",
            "nki-guard-domains": "guard_domains:GuardDomains",
            "nki-assign-layouts": "layout.assign:AssignLayouts",
            "convert-tile-to-nki": "convert.launch:ConvertTileToNki",
            "nki-fuse-instructions": "fuse_instructions:FuseInstructions",
            "nki-shard-kernels": "shard_kernels:ShardKernels",
            "nki-keep-tiles": "keep_tiles:KeepTiles",
            "nki-balance-engines": "balance_engines:BalanceEngines",
            "nki-drop-unit-dims": "drop_unit_dims:DropUnitDims",
            "nki-verify": "verify:Verify",
        },
    )
    finishing = ("nki-drop-unit-dims",)
    checks = ("nki-verify",)

    def block_target(self, chip: NeuronCore, options: Options) -> BlockTarget[Any]:
        from tilec.passes.nki.target import Target

        return Target(chip, options)

    def machine(self, run: Run) -> Machine[Any]:
        from tilec.interpreter.nki import Machine

        return Machine(run)

    def index_uses(self) -> IndexUses:
        from tilec.interpreter.nki.indices import NkiIndexUses

        return NkiIndexUses()

    def fault_kinds(self) -> Sequence[str]:
        return "race", "sbuf-overflow"

    def estimate(self, function: FuncOp) -> Estimate:
        from tilec.analysis.nki.report import estimate

        return estimate(function)

    def emit(self, function: FuncOp, options: Options) -> Mapping[str, str | bytes]:
        from tilec.emit.nki import emit

        return emit(function)


BACKEND = NkiBackend()
