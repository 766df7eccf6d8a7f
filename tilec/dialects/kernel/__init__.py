"""What the `cb`, `noc` and `tensix` dialects share: their ops mirror C++ calls."""

from tilec.dialects.kernel.call import READS, CallOp, DeclarationOp, Engine, StatementOp
from tilec.dialects.kernel.fields import Index, constant_of

__all__ = ["READS", "CallOp", "DeclarationOp", "Engine", "Index", "StatementOp", "constant_of"]
