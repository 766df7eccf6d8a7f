"""Every page, table entry and list entry is there, and every size and divisor is positive."""

from xdsl.ir import Operation

from tilec.analysis.footprints import Footprint
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.addresses.sites import Launch, Scope, ValueOf
from tilec.analysis.tensix.addresses.words import DIVISIONS
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.trace import TraceEvent
from tilec.dialects import cb, noc, tensix
from tilec.hardware.tensix import TRANSACTIONS
from tilec.ir import affine
from tilec.support.diagnostics import Error


def check_bounds(launch: Launch) -> None:
    for event, scope in launch.sites:
        if isinstance(event, TraceEvent) and not _is_in_bounds(launch, event, scope):
            launch.stray.add(event.op)


def _is_in_bounds(launch: Launch, event: TraceEvent, scope: Scope) -> bool:
    match op := event.op:
        case _ if isinstance(op, DIVISIONS):
            error = Fault.DIVISION_BY_ZERO("an index is divided by zero", op)
            is_zero = affine.is_zero(event.number(op.rhs))
            return launch.require(op, scope, [-is_zero], lambda _: error, "this divides by zero")
        case cb.ReadEntryOp():
            entry, last = event.number(op.entry), paging_of(op.table).elements - 1
            doubt = f"{name_of(op.table)} has this entry"
            return launch.require(
                op, scope, [entry, last - entry], lambda at: transfers.no_such_entry(op, at(entry)), doubt
            )
        case tensix.ArrayGetOp() if isinstance(array := op.array.owner, tensix.ArrayArgOp):
            lists, entry = array.by_core(), event.number(op.position)
            length = affine.per_core(len(lists[core]) for core in scope.cores)
            return launch.require(
                op,
                scope,
                [entry, length - 1 - entry],
                lambda at: transfers.no_such_argument(op, at(length), at(entry)),
                "this core's list has this entry",
            )
    if isinstance(op, noc.TransactionOp) and op.transaction is not None:
        number = event.number(op.transaction)
        launch.require(
            op,
            scope,
            [number, TRANSACTIONS - 1 - number],
            lambda at: transfers.no_such_transaction(op, at(number)),
            "there is a transaction with this id",
        )
    for effect in launch.effects(op):
        if isinstance(effect, fx.Transfer | fx.Touch):
            span = effect.near if isinstance(effect, fx.Transfer) else effect.span
            runs = scope.where(*(event.number(count) - 1 for count, _ in span.repeats))
            if isinstance(effect, fx.Transfer) and isinstance(effect.far, fx.Pages):
                return _is_in_tensor(launch, event, runs, effect.far)
            return _has_bytes(launch, op, runs, event.number(span.size))
    return True


def _has_bytes(launch: Launch, op: Operation, scope: Scope, size: affine.Number) -> bool:
    return launch.require(
        op, scope, [size - 1], lambda at: transfers.no_bytes(op, at(size)), "this takes any bytes"
    )


def _is_in_tensor(launch: Launch, event: TraceEvent, scope: Scope, pages: fx.Pages) -> bool:
    op, tensor, paging = event.op, pages.tensor, paging_of(pages.tensor)
    offset, size = event.number(pages.offset), event.number(pages.size)
    first, end = Footprint(event.number(pages.page), 1, event.repeats(pages.repeats)).ends

    def no_such_page(at: ValueOf) -> Error:
        return transfers.no_such_page(op, tensor, paging, at(first) if at(first) < 0 else at(end) - 1)

    return launch.require(
        op,
        scope,
        [offset, size - 1, paging.page_stride(launch.chip) - offset - size],
        lambda at: transfers.outside_page(op, tensor, paging, at(offset), at(size)),
        f"this stays inside its page of {name_of(tensor)}",
    ) and launch.require(
        op,
        scope,
        [first, paging.pages - end],
        no_such_page,
        f"{name_of(tensor)} has the page that this reaches",
    )
