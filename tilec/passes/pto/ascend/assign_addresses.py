"""Places every tile in its buffer."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.dialects import pto
from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.pto import Location, Pipe, pipe_of, tile_of, tiles_of
from tilec.dialects.pto.buffers import bytes_of, may_overwrite, origin_of, scratch_bytes
from tilec.dialects.tile import Index
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.integers import yielded
from tilec.ir.rewriting import ancestors, ops_in
from tilec.passes.pto.ascend.drafts import DraftPass, Turns, buffering, tiles_in
from tilec.passes.pto.ascend.handovers import Handover, handovers, insert_copies
from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class AssignAddresses(DraftPass):
    """Give each tile an address, with `pto.tassign`.

    Tiles that pass from one pipe to another take turns in two slots, so that the next is written while this
    one is read. If a buffer is too small for that, the largest have one slot. The vector pipe's own tiles
    are packed by their lives, and overwrite an operand where they can.
    """

    name = "pto-assign-addresses"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        placement, turns = _Placement(kernel, chip), Turns(kernel)
        if error := placement.shortage():
            raise error
        for place in placement.places:
            makers = [each.owner for each in place.tiles if origin_of(each) is each]
            makers = [op for op in makers if isinstance(op, Operation)]
            slots = turns.of(makers) if place.slots > 1 else dict.fromkeys(makers, Index())
            for op, slot in slots.items():
                Builder.after(op).insert(pto.TAssignOp(op.results[0], slot * place.size + place.address))


def has_room(kernel: pto.KernelOp, chip: AscendChip) -> bool:
    """Whether its tiles fit with no loss of overlap, but for the accumulator's. It changes the kernel."""
    placement = _Placement(kernel, chip)
    return placement.shortage() is None and placement.crowded <= {Location.ACC}


@dataclass(eq=False)
class _Place:
    """Room for tiles that are never live together."""

    tiles: list[SSAValue]
    points: int
    """A bit for each program point at which it is in use."""
    route: tuple[Pipe, tuple[Pipe, ...]] | None = None
    slots: int = 1
    address: int = 0
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size, self.location = bytes_of(self.tiles[0]), tile_of(self.tiles[0]).location

    @property
    def end(self) -> int:
        return self.address + self.slots * self.size

    def take(self, other: _Place) -> None:
        self.tiles += other.tiles
        self.points, self.size = self.points | other.points, max(self.size, other.size)


def _points(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


class _Placement:
    def __init__(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        self.kernel, self.chip = kernel, chip
        self.most_slots = chip.flags - 1
        """On one route. The last id is for tensors that pipes share."""
        insert_copies(kernel, most_live=self.most_slots // 2)
        self.live = LiveIntervals(kernel.body.block, tiles_of)
        self.scratch = max(map(scratch_bytes, kernel.walk()))
        self.crowded: set[Location] = set()
        """Where a place has one slot for lack of room."""
        self.rings = self._rings(handovers(kernel))
        self.places = [*self.rings, *self._private({each for ring in self.rings for each in ring.tiles})]
        self._shed_slots()

    def _rings(self, handed: list[Handover]) -> list[_Place]:
        """Colour the intervals on each route, keeping tiles of like size together."""
        rings: list[_Place] = []
        for each in handed:
            new = _Place(
                list(each.tiles),
                _points(self.live.entry[each.first], self.live.exit[each.last] + 1),
                each.route,
            )
            free = [
                ring
                for ring in rings
                if (ring.route, ring.location) == (new.route, new.location) and not ring.points & new.points
            ]
            if free:
                ring = min(free, key=lambda ring, size=new.size: abs(ring.size - size))
                ring.take(new)
            else:
                rings.append(ring := new)
            if free or any(isinstance(op, scf.ForOp) for op in ancestors(each.first)):
                ring.slots = buffering(self.kernel)
        return rings

    def _private(self, handed: set[SSAValue]) -> list[_Place]:
        places = {
            value: _Place(
                [value], sum(_points(each.start, each.stop) for each in self.live.intervals.get(value, ()))
            )
            for value in tiles_in(self.kernel)
            if value not in handed
        }

        def join(one: SSAValue, other: SSAValue) -> None:
            if one in places and other in places and places[one] is not places[other]:
                places[one].take(gone := places[other])
                places.update(dict.fromkeys(gone.tiles, places[one]))

        for value in list(places):
            join(origin_of(value), value)
        for loop in ops_in(self.kernel, scf.ForOp):
            for result, value in zip(loop.results, yielded(loop.body.block), strict=True):
                join(result, value)
        for op in ops_in(self.kernel, Operation):
            for operand in op.operands if pipe_of(op) is Pipe.V and op.results[0] in places else ():
                dies = (
                    operand in places
                    and places[operand].points & places[op.results[0]].points == 1 << self.live.entry[op]
                )
                if dies and may_overwrite(op, operand):
                    join(operand, op.results[0])
        return list(dict.fromkeys(places.values()))

    def _pack(self) -> None:
        """First fit, largest first. A ring is never shared with another place, as no flag would order the two."""
        placed: list[_Place] = []
        for place in sorted(self.places, key=lambda place: (place.route is None, -place.size)):
            place.address = 0
            for other in sorted(placed, key=lambda other: other.address):
                clashes = other.location is place.location and (other.route or other.points & place.points)
                if clashes and other.address < place.end:
                    place.address = max(place.address, other.end)
            placed.append(place)

    def _bytes_in(self, location: Location) -> int:
        top = max((place.end for place in self.places if place.location is location), default=0)
        return top + self.scratch * (location is Location.VEC)

    def _overfull_route(self) -> list[_Place]:
        routes = defaultdict[object, list[_Place]](list)
        for ring in self.rings:
            routes[ring.route].append(ring)
        return next(
            (rings for rings in routes.values() if sum(it.slots for it in rings) > self.most_slots), []
        )

    def _shed_slots(self) -> None:
        while doubles := [ring for ring in self._overfull_route() if ring.slots > 1]:
            doubles[-1].slots = 1
        self._pack()
        for location in Location:
            doubles = sorted(
                (it for it in self.rings if it.location is location and it.slots > 1), key=lambda it: it.size
            )
            while doubles and self._bytes_in(location) > self.chip.capacity(location):
                doubles.pop().slots = 1
                self.crowded.add(location)
                self._pack()

    def shortage(self) -> Error | None:
        for location in Location:
            if (needed := self._bytes_in(location)) > (room := self.chip.capacity(location)):
                message = f"this kernel needs {needed:,} B of {location}, but {self.chip.name} has {room:,} B"
                return Error(
                    message,
                    self.kernel,
                    fix="use smaller tiles, or a smaller --block",
                    kind="buffer-overflow",
                )
        if rings := self._overfull_route():
            message = f"{len(rings)} tiles are in passage at once, but flags can guard {self.most_slots}"
            return Error(message, rings[-1].tiles[0], fix="use each sooner after it is made", kind="flag-id")
        return None
