"""One launch: a program, and the kernels that it runs on each core."""

from typing import ClassVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation
from xdsl.irdl import irdl_op_definition, region_def, traits_def
from xdsl.traits import NoTerminator, RecursiveMemoryEffect

from tilec.dialects.cb import BufferOp, ScratchOp, buffer_of
from tilec.dialects.config import chip_of
from tilec.dialects.kernel import CallOp, DeclarationOp, Engine, StatementOp
from tilec.dialects.kernel.call import KernelRegion, ProgramRegion
from tilec.dialects.kernel.cores import Cores, CoresField
from tilec.dialects.kernel.fields import Choice, Flag, Number, Text
from tilec.dialects.noc import AsyncReadOp, RoutedOp, SemaphoreOp, verify_noc
from tilec.hardware.tensix import Fidelity, Format, TensixChip
from tilec.support.diagnostics import Error, Note

_FIRST_CORE = Cores.of([(0, 0)])


@irdl_op_definition
class ProgramOp(CallOp, ProgramRegion):
    """One launch: buffers, semaphores, and up to three kernels on each core.

        tensix.program on [0:8, 0:8] fidelity hifi2 dest bf16 { ... }

    It runs on core `[0, 0]` unless told otherwise, and ends when every kernel has.
    `dest` is the format of the DST registers. With `full_sync` a DST section is the
    whole register file, and math and pack take turns instead of overlapping.
    With `compact` the compute kernel's commonest calls are not inlined, to save room.
    """

    name = "tensix.program"

    on = CoresField()
    fidelity = Choice[Fidelity](Fidelity, Fidelity.HIFI4)
    dest = Choice[Format](Format, Format.F32)
    full_sync = Flag()
    named = Text("")
    compact = Flag()
    body = region_def("single_block")

    traits = traits_def(NoTerminator(), RecursiveMemoryEffect())

    @property
    def cores(self) -> Cores:
        return self.on or _FIRST_CORE

    @property
    def kernels(self) -> list["KernelOp"]:
        return [op for op in self.body.ops if isinstance(op, KernelOp)]

    @property
    def buffers(self) -> list[BufferOp]:
        return [op for op in self.body.ops if isinstance(op, BufferOp)]

    @property
    def memories(self) -> list[BufferOp | ScratchOp]:
        """Buffers and scratch, in the order of their declarations."""
        return [op for op in self.body.ops if isinstance(op, BufferOp | ScratchOp)]

    @property
    def semaphores(self) -> list[SemaphoreOp]:
        return [op for op in self.body.ops if isinstance(op, SemaphoreOp)]

    @property
    def partial_declarations(self) -> dict[BufferOp | ScratchOp | SemaphoreOp, Cores]:
        """Those that only some of the cores have, with those cores."""
        cores = {op: cores_of(op) for op in (*self.memories, *self.semaphores)}
        return {op: own for op, own in cores.items() if len(own) < len(self.cores)}

    def verify_fields(self) -> None:
        if self.dest not in (Format.F32, Format.BF16):
            raise Error(f"DST holds f32 or bf16, not {self.dest}", at=self)
        _verify_on_chip(self, self.cores)
        for op in self.body.ops:
            if not isinstance(op, DeclarationOp | arith.ConstantOp):
                raise Error(f"{op.name} must be inside a tensix.kernel", at=op)
            if isinstance(op, BufferOp | ScratchOp | SemaphoreOp | KernelOp) and op.on is not None:
                _verify_among(op, op.on, self.cores, "the program's")
                if isinstance(op, BufferOp | ScratchOp) and op.shares is not None:
                    _verify_among(op, op.on, cores_of(buffer_of(op.shares)), "the shared buffer's")
            if isinstance(op, ScratchOp) and op.zeros:
                _verify_only_read(op)
        self._verify_one_kernel_an_engine()

    def _verify_one_kernel_an_engine(self) -> None:
        kernels = self.kernels
        for position, kernel in enumerate(kernels):
            own = kernel.cores.positions.keys()
            for other in kernels[:position]:
                if other.engine is kernel.engine and (shared := own & other.cores.positions.keys()):
                    raise Error(
                        f"core {list(min(shared))} has two {kernel.engine} kernels",
                        at=kernel,
                        fix="give them different cores with `on`",
                        notes=[Note("the other is here", other)],
                    )


@irdl_op_definition
class KernelOp(DeclarationOp, KernelRegion):
    """The code that one engine runs, on all the program's cores or on some of them.

        tensix.kernel reader on [0:8, 0] named "sender" { ... }

    It holds `cb`, `noc` and `tensix` ops, integer `arith`, `scf.for` and `scf.if`.
    A reader uses NoC 0 and a writer NoC 1, unless `noc` says otherwise.
    """

    name = "tensix.kernel"
    SYNTAX: ClassVar = "$engine"

    engine = Choice[Engine](Engine)
    on = CoresField()
    named = Text("")
    noc = Number[int | None](None)
    body = region_def("single_block")

    traits = traits_def(NoTerminator(), RecursiveMemoryEffect())

    @property
    def program(self) -> ProgramOp:
        program = self.parent_op()
        assert isinstance(program, ProgramOp)
        return program

    @property
    def cores(self) -> Cores:
        return self.on or self.program.cores

    def runs(self, engine: Engine) -> bool:
        same_kind = (self.engine is Engine.COMPUTE) == (engine is Engine.COMPUTE)
        return same_kind or self.engine is Engine.SEQUENTIAL

    def verify_fields(self) -> None:
        _verify_on_chip(self, self.cores)
        verify_noc(self, self.noc)
        if self.engine is Engine.COMPUTE and self.noc is not None:
            raise Error("a compute kernel has no NoC", at=self, fix="leave out `noc`")
        if self.engine is Engine.SEQUENTIAL:
            return  # It is still being lowered, and may hold anything.
        for op in self.body.walk():
            if not isinstance(op, StatementOp) and not _is_scalar_code(op):
                raise Error(
                    f"a kernel cannot hold this {op.name}",
                    at=op,
                    fix="use cb, noc and tensix ops, and arith, scf.for and scf.if on integers",
                )


@irdl_op_definition
class UntracedOp(StatementOp):
    """Stands where the trace of a C++ kernel met something that the IR cannot express.

        tensix.untraced "a branch depends on tensor data"

    Its launch is `unproved`, and can be neither run nor emitted. It may write any tensor that the launch names.
    """

    name = "tensix.untraced"
    SYNTAX: ClassVar = "$reason"

    reason = Text()


def check_split(program: ProgramOp) -> None:
    """Refuse a program that no chip can run yet."""
    for kernel in program.kernels:
        if kernel.engine is Engine.SEQUENTIAL:
            raise Error(
                "a sequential kernel cannot run", at=kernel, fix="split it into reader, compute and writer"
            )


def kernel_of(op: Operation) -> KernelOp:
    """The kernel that holds `op`."""
    while not isinstance(op, KernelOp):
        parent = op.parent_op()
        assert parent is not None
        op = parent
    return op


def noc_of(op: KernelOp | RoutedOp) -> int:
    """The NoC that an op uses, or that a kernel's ops use unless they name one."""
    if op.noc is not None:
        return op.noc
    return int(op.engine is Engine.WRITER) if isinstance(op, KernelOp) else noc_of(kernel_of(op))


def cores_of(op: BufferOp | ScratchOp | SemaphoreOp) -> Cores:
    """The cores that have a declaration. By default, one that shares a buffer is where that is."""
    if op.on is not None:
        return op.on
    if not isinstance(op, SemaphoreOp) and op.shares is not None:
        return cores_of(buffer_of(op.shares))
    program = op.parent_op()
    assert isinstance(program, ProgramOp)
    return program.cores


def _is_scalar_code(op: Operation) -> bool:
    is_known = op.name.startswith("arith.") or type(op) in (scf.ForOp, scf.IfOp, scf.YieldOp)
    return is_known and {type(value.type) for value in (*op.operands, *op.results)} <= {
        IndexType,
        IntegerType,
    }


def _verify_only_read(zeros: ScratchOp) -> None:
    for user in (use.operation for use in zeros.result.uses):
        if isinstance(user, AsyncReadOp) or getattr(user, "target", None) is zeros.result:
            raise Error(
                "the firmware's zeros may only be read", at=user, fix="write to a scratch of your own"
            )


def _verify_among(op: Operation, cores: Cores, others: Cores, whose: str) -> None:
    if strays := cores.positions.keys() - others.positions.keys():
        message = f"core {list(min(strays))} is not among {whose} cores, {others}"
        raise Error(message, at=op, fix=f"add it to {whose} `on`")


def _verify_on_chip(op: Operation, cores: Cores) -> None:
    chip = chip_of(op, TensixChip)
    rows, columns = chip.grid
    if any(r.stop > rows or c.stop > columns for r, c in cores.rectangles):
        raise Error(
            f"cores {cores} are not all on {chip.name}, whose grid is {rows}x{columns}",
            at=op,
            kind="no-such-core",
        )
