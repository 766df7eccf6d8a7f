"""The integer analysis, told what a kernel's arguments are on each core."""

from xdsl.ir import SSAValue

from tilec.dialects import tensix
from tilec.ir import affine
from tilec.ir.affine import Number
from tilec.ir.integers import Integers


class KernelIntegers(Integers):
    def source(self, value: SSAValue) -> Number:
        if isinstance(op := value.owner, tensix.RuntimeArgOp | tensix.CompileArgOp):
            return affine.per_core(given) if isinstance(given := op.value, list) else given
        return super().source(value)
