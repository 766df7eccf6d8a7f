"""The rules of an Ascend kernel that need no order of events: fractals, types, routes and addresses."""

from xdsl.dialects import scf
from xdsl.ir import Operation

from tilec.dialects import tile
from tilec.dialects.pto import elementwise, movement
from tilec.dialects.pto.buffers import (
    TAssignOp,
    address_of,
    bytes_of,
    granules,
    is_column,
    is_straight,
    padded,
)
from tilec.dialects.pto.matmul import MatmulOperation
from tilec.dialects.pto.memory import TLoadOp, TransferOperation, written_by
from tilec.dialects.pto.types import Location, TileType, tile_of, tiles_of
from tilec.dialects.pto.work import most_items
from tilec.dialects.tile import spell_shape
from tilec.dialects.tile.launch import WorkItemsOp
from tilec.hardware.ascend import AscendChip
from tilec.support.diagnostics import Error, located

_DRAFT = "or leave that to tilec, in a `draft` kernel with no addresses or flags"
_GROUPS = {
    "add": "tadd tsub tmax tmin tadds tmaxs tmins trowexpandadd trowexpandsub",
    "multiply": "tmul tmuls tneg trowexpandmul",
    "function": "tdiv tdivs texp tlog tsqrt trsqrt trecip trowexpanddiv",
    "magnitude": "tabs",
    "reduce": "trowsum trowmax tcolsum tcolmax",
    "equal": "tcmp tsel trelu tci",
    "matmul": "tmatmul tmatmul_acc textract",
}
_GROUP_OF = {f"pto.{name}": group for group, names in _GROUPS.items() for name in names.split()}


def types_for(op: Operation, chip: AscendChip) -> tuple[str, ...]:
    """The element types that the first tile of `op` may have."""
    if isinstance(op, elementwise.TCmpOp) and op.predicate.data not in ("eq", "ne"):
        return chip.types.order
    return getattr(chip.types, _GROUP_OF.get(op.name, "move"))


def check_kernel(kernel: WorkItemsOp, chip: AscendChip) -> None:
    most = most_items(kernel, chip.cores)
    if len(kernel.counts) != 1 or kernel.counts[0] > most:
        raise Error(
            f"a kernel on {chip.name} has one index, over at most {most} cores, not {list(kernel.counts)}",
            kernel,
            fix=f"loop over the work inside it; {_DRAFT}",
            kind="no-such-core",
        )
    written = written_by(kernel)
    for op in kernel.body.walk():
        with located(op):
            if isinstance(op, tile.LookupOp) and tile.storage_of(op.tensor) in written:
                raise Error("no flag orders a lookup after a store", fix="store in an earlier kernel")
            if isinstance(op, scf.YieldOp):
                _check_carried(op)
            elif not op.regions and not isinstance(op, TAssignOp) and tiles_of(op):
                _check_op(op, chip)


def _check_carried(end: scf.YieldOp) -> None:
    parent = end.parent_op()
    assert parent is not None
    for value, result in zip(end.operands, parent.results, strict=True):
        if not isinstance(value.type, TileType):
            continue
        if not isinstance(parent, scf.ForOp):
            raise Error("a branch cannot give a tile", fix="store from inside it", kind="tile-address")
        if address_of(value) != address_of(result):
            fix = "assign it the address that it had on entry, or copy it there with pto.tmov"
            raise Error("a tile that a loop carries must keep its address", fix=fix, kind="tile-address")


def _check_op(op: Operation, chip: AscendChip) -> None:
    first = op.lhs if isinstance(op, MatmulOperation) else tiles_of(op)[0]
    if str(element := tile_of(first).element_type) not in (taken := types_for(op, chip)):
        message = f"{op.name} on {chip.name} takes {', '.join(taken)}, not {element}"
        raise Error(message, fix="convert with pto.tcvt", kind="tile-type")
    for result in op.results:
        _check_shape(tile_of(result))
        if (size := bytes_of(result)) > (room := chip.capacity(location := tile_of(result).location)):
            message = f"{result.type} takes {size:,} B, but {location} on {chip.name} holds {room:,} B"
            raise Error(message, fix="use smaller tiles", kind="buffer-overflow")
        address_of(result)
    if isinstance(op, TransferOperation):
        _check_transfer(op, chip)
    elif isinstance(op, MatmulOperation):
        _check_matmul(op, chip)
    elif isinstance(op, movement.MovementOperation):
        _check_movement(op, chip)
    elif isinstance(op, movement.RowExpandBinaryOperation):
        _expect_layouts(op, is_column(tile_of(op.column)) and not is_column(tile_of(op.input)))
    elif isinstance(op, elementwise.TCIOp) and tile_of(op.result).shape[0] > 1:
        raise Error(f"{op.name} fills one row", fix=f"expand a row; {_DRAFT}", kind="tile-shape")


def _check_shape(type: TileType) -> None:
    rows, columns = granules(type)
    if is_column(type) and type.shape[1] > 1:
        raise Error(f"{type} is col_major, so it must be one column", fix="make it row_major", kind="fractal")
    if type.shape[0] % rows or type.shape[1] % columns:
        raise Error(
            f"the rows and columns of {type} must be multiples of {rows} and {columns}",
            fix=f"pad it, as {padded(type)}; {_DRAFT}",
            kind="fractal",
        )


def _check_transfer(op: TransferOperation, chip: AscendChip) -> None:
    type, descriptor = tile_of(op.tile), op.descriptor
    if isinstance(op, TLoadOp) and type.location not in (Location.VEC, Location.MAT):
        fix = f"load into mat, and pto.textract from there; {_DRAFT}"
        raise Error(f"no load reaches {type.location}", fix=fix, kind="tile-location")
    if not is_straight(type, descriptor) or descriptor.shape != type.valid:
        raise Error(
            f"a transfer moves the valid region as it lies, which this one does not for {type}",
            fix=f"transpose with pto.ttrans or pto.tmov; {_DRAFT}",
            kind="descriptor",
        )
    if type.location is Location.MAT and descriptor.pitch > chip.mat_pitch:
        message = f"lines that load into mat are at most {chip.mat_pitch:,} elements apart, not {descriptor.pitch:,}"
        raise Error(message, fix=f"pack them through a vec tile; {_DRAFT}", kind="descriptor")
    if descriptor.lb1 > chip.extent and not is_column(type):
        message = f"a transfer has at most {chip.extent} lines, not {descriptor.lb1}"
        raise Error(message, fix="use smaller tiles", kind="descriptor")


def _check_matmul(op: MatmulOperation, chip: AscendChip) -> None:
    result = tile_of(op.result)
    if result.data_type.bits != 32:
        raise Error(
            f"sums are 32 bits wide, not {result.element_type}", fix="use f32 or i32", kind="tile-type"
        )
    if max(shape := (*result.shape, tile_of(op.lhs).shape[1])) > chip.extent:
        message = f"this {spell_shape(shape)} (m x n x k) matmul has an extent over {chip.extent}"
        raise Error(message, fix="use smaller tiles", kind="matmul-cap")


def _check_movement(op: movement.MovementOperation, chip: AscendChip) -> None:
    source, result = tile_of(op.input), tile_of(op.result)
    if isinstance(op, movement.TExtractOp):
        sides = zip(op.origin, result.shape, source.shape, granules(source), strict=True)
        if any(start % granule or start + size > whole for start, size, whole, granule in sides):
            message = f"{op.name} must take whole fractals of {spell_shape(granules(source))} from {source}"
            raise Error(message, fix="start at a multiple of those, and stay inside", kind="fractal")
    elif {source.location, result.location} != {Location.VEC}:
        raise Error(
            f"{source.location} and {result.location} are on different cores, or have no path between them",
            fix=f"store the tile and load it again; {_DRAFT}",
            kind="tile-location",
        )
    elif isinstance(op, movement.TCvtOp):
        _expect_layouts(op, source.layout is result.layout)
        if f"{source.element_type} {result.element_type}" not in chip.types.convert:
            message = f"{chip.name} cannot convert {source.element_type} to {result.element_type}"
            raise Error(message, fix=f"go by way of other types; {_DRAFT}", kind="tile-type")
    elif isinstance(op, movement.TRowSumOp | movement.TRowMaxOp):
        _expect_layouts(op, not is_column(source))
        if source.shape[0] != result.shape[0]:
            message = f"{op.name} keeps the {source.shape[0]} physical rows of its operand, unlike {result}"
            raise Error(message, fix=f"reduce into a row_major tile; {_DRAFT}", kind="tile-shape")
    elif isinstance(op, movement.TRowExpandOp):
        _expect_layouts(op, not is_column(result))


def _expect_layouts(op: Operation, are_legal: bool) -> None:
    if not are_legal:
        layouts = " and ".join(tile_of(each).layout for each in tiles_of(op))
        fix = f"change a column's layout with pto.tmov; {_DRAFT}"
        raise Error(f"{op.name} cannot take tiles that are {layouts}", fix=fix, kind="tile-type")
