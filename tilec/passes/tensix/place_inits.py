"""Sets the compute engine up for each op, in the simplest way that is right."""

from dataclasses import dataclass
from typing import ClassVar

from tilec.analysis.tensix.effects import Converter
from tilec.analysis.tensix.engine_effects import RECONFIGS, converters_of
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass


@dataclass(frozen=True)
class PlaceInitsPass(KernelPass):
    """Starts the engine, and surrounds every compute op with its own formats, init and uninit.

    A kernel that already starts the engine is taken to manage it.
    """

    name = "tensix-place-inits"
    ENGINES: ClassVar = (Engine.COMPUTE,)

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        if ops_in(kernel, tensix.HwStartupOp):
            return
        first = {}
        ops = ops_in(kernel, tensix.ComputeOp)
        for position, op in enumerate(ops):
            if not (converters := converters_of(op)) and not isinstance(op, tensix.MathOp):
                continue
            code = KernelBuilder.before(op)
            for converter, buffer in converters.items():
                first.setdefault(converter, buffer)
                code.add(RECONFIGS[converter](buffer))
            if isinstance(op, tensix.ReduceOp):
                _init_reduce(op, next(later for later in ops[position:] if isinstance(later, tensix.PackOp)))
            elif isinstance(op, tensix.MathOp) and (uninit := code.add(op.init()).uninit()) is not None:
                KernelBuilder.after(op).add(uninit)
        if first:
            srca = first.get(Converter.SRCA) or first[Converter.PACK]
            buffers = (first.get(converter, srca) for converter in RECONFIGS)
            KernelBuilder.at_start(kernel).add(tensix.HwStartupOp(*buffers))


def _init_reduce(op: tensix.ReduceOp, pack: tensix.PackOp) -> None:
    """A reduction on the matrix unit also sets the packer up, and must stay in force until the pack."""
    uninit = KernelBuilder.before(op).add(op.init(output=pack.output)).uninit()
    assert uninit is not None
    KernelBuilder.after(pack).add(uninit)
