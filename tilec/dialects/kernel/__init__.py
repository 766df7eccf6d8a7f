"""What the `cb`, `noc` and `tensix` dialects share: their ops mirror C++ calls."""

from tilec.dialects.kernel.call import READS, CallOp, DeclarationOp, Engine, StatementOp, ops_defined_in
from tilec.dialects.kernel.fields import Index
