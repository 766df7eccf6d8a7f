"""Writes kernel code: ops, loops, branches and index arithmetic that folds as it goes."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from tilec.analysis.tensix.integers import KernelIntegers
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import CallOp, Engine
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tile import Index, IndexLike
from tilec.ir.builder import Builder
from tilec.ir.integers import linear

OpT = TypeVar("OpT", bound=Operation)
CallT = TypeVar("CallT", bound=CallOp)


class KernelBuilder(Builder):
    """A builder that folds index arithmetic by what is known of its ranges, and writes buffer sections."""

    @cached_property
    def _integers(self) -> KernelIntegers:
        return KernelIntegers(WIDTH)

    @classmethod
    def at_start(cls, kernel: tensix.KernelOp) -> KernelBuilder:
        """After the kernel's arguments, and before its code."""
        code = (op for op in kernel.body.ops if not isinstance(op, tensix.ArgumentOp))
        return cls(InsertPoint(kernel.body.block, next(code, None)), kernel)

    @classmethod
    def at_exit(cls, kernel: tensix.KernelOp) -> KernelBuilder:
        """After the kernel's code."""
        return cls(InsertPoint.at_end(kernel.body.block), kernel)

    @classmethod
    def declaring(cls, origin: Operation) -> KernelBuilder:
        """Among the declarations of the program around `origin`."""
        return cls(InsertPoint.before(tensix.kernel_of(origin).program.kernels[0]), origin)

    def add(self, op: OpT, name: str | None = None) -> OpT:
        """Insert `op`, and name its result if it has one."""
        self.insert(op)
        if name is not None and op.results:
            op.results[0].name_hint = name
        return op

    def call(self, kind: type[CallT], *positional: Any, **named: Any) -> CallT:
        """Add an op whose numeric fields may be given as `Index` expressions."""
        named = dict(zip(kind.declared_fields(), positional, strict=False)) | named
        for name, value in named.items():
            if isinstance(value, Index):
                named[name] = self.field(value, name)
        return self.add(kind(**named))

    def field(self, index: IndexLike, name: str | None = None) -> int | SSAValue:
        """`index` as a literal if it is constant, and else as a value."""
        if not (expanded := linear(index)).terms:
            return expanded.constant
        return self.index(index, name)

    def minimum(self, lhs: IndexLike, rhs: IndexLike, name: str | None = None) -> Index:
        """The smaller of two indices, neither of them negative."""
        excess = self._integers.bounds(Index.of(lhs) - rhs)
        if excess.most <= 0 or excess.least >= 0:
            return Index.of(lhs if excess.most <= 0 else rhs)
        return Index.of(self.value(arith.MinUIOp(self.index(lhs), self.index(rhs)), name))

    def left_of(self, total: IndexLike, start: IndexLike) -> Index:
        """How far `total` reaches past `start`; 0 if it does not."""
        return Index.of(total) - self.minimum(total, start)

    def divide(self, index: IndexLike, divisor: int) -> Index:
        least, most = self._integers.bounds(index)
        if least // divisor == most // divisor:
            return Index(least // divisor)
        return Index.of(index) if divisor == 1 else super().divide(linear(index), divisor)

    def remainder(self, index: IndexLike, divisor: int) -> Index:
        least, most = self._integers.bounds(index)
        if least // divisor == most // divisor:
            return Index.of(index) - least // divisor * divisor
        if isinstance(known := self._integers[index] % divisor, int):
            return Index(known)
        return super().remainder(linear(index), divisor)

    @contextmanager
    def repeat(self, name: str, stop: IndexLike, start: IndexLike = 0, step: int = 1) -> Generator[Index]:
        """Loop over the code written in the `with` body. A single iteration needs no loop."""
        extent = linear(Index.of(stop) - start)
        if not extent.terms and 0 < extent.constant <= step:
            yield Index.of(start)
        else:
            with self.loop(stop, start=start, step=step, name=name) as loop:
                yield Index.of(loop.index)

    def if_less(self, lhs: IndexLike, rhs: IndexLike, name: str) -> Generator[None]:
        """Iterate over this to write code for when `lhs < rhs`: none if that is never so."""
        margin = self._integers.bounds(Index.of(rhs) - lhs)
        if margin.least > 0:
            yield
        elif margin.most > 0:
            (condition := self.compare("ult", lhs, rhs)).name_hint = name
            with self.when(condition):
                yield

    @contextmanager
    def kernel(self, engine: Engine, on: Iterable[tensix.Core] | None = None) -> Generator[tensix.KernelOp]:
        """Insert a kernel, on some of its program's cores or on all, and write inside it."""
        kernel = self.add(tensix.KernelOp(engine, on))
        with self.inside(kernel.body.block):
            yield kernel

    @contextmanager
    def producing(self, buffer: SSAValue, pages: IndexLike) -> Generator[None]:
        """Reserve pages for the `with` body to fill, and push them."""
        self.call(cb.ReserveBackOp, buffer, pages)
        yield
        self.call(cb.PushBackOp, buffer, pages)

    @contextmanager
    def consuming(self, buffer: SSAValue, pages: IndexLike) -> Generator[None]:
        """Wait for pages for the `with` body to use, and pop them."""
        self.call(cb.WaitFrontOp, buffer, pages)
        yield
        self.call(cb.PopFrontOp, buffer, pages)

    def write_pointer(self, buffer: SSAValue) -> SSAValue:
        """The address of the reserved pages."""
        return self.add(cb.GetWritePtrOp(buffer), "back").result

    def read_pointer(self, buffer: SSAValue) -> SSAValue:
        """The address of the awaited pages."""
        return self.add(cb.GetReadPtrOp(buffer), "front").result

    @contextmanager
    def math(self) -> Generator[None]:
        """The half of a DST section in which math fills it."""
        self.add(tensix.TileRegsAcquireOp())
        yield
        self.add(tensix.TileRegsCommitOp())

    def pack(self, buffer: SSAValue, **fields: Any) -> None:
        """The half of a DST section in which the packer drains it, from slot 0."""
        self.add(tensix.TileRegsWaitOp())
        self.call(tensix.PackOp, 0, buffer, **fields)
        self.add(tensix.TileRegsReleaseOp())
