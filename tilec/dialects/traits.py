"""Effect traits that xDSL lacks. Its `cse`, `licm` and `dce` go by an op's traits and those of its bases."""

from xdsl.ir import Operation
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind


class AllocatesResult(MemoryEffect):
    """The result has storage of its own. So the op is never merged or hoisted, but goes if it is unused."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}
