"""Where the cores and the DRAM banks are on the torus of each die's NoCs, as (row, column).

The places come from tt-metal's descriptions of the chips. A card that has lost rows or columns skips them.
"""

from dataclasses import dataclass

Node = tuple[int, int]


@dataclass(frozen=True)
class Floorplan:
    size: tuple[int, int]
    workers: tuple[tuple[int, ...], tuple[int, ...]]
    """The rows and the columns that hold Tensix cores."""
    banks: tuple[tuple[Node, ...], ...]
    """Where each bank answers on NoC 0, and on NoC 1."""

    def around(self, grid: tuple[int, int]) -> "Floorplan":
        """This plan, with rows and columns added at its far edges until it holds `grid`."""
        more = [max(wanted - len(lines), 0) for wanted, lines in zip(grid, self.workers, strict=True)]
        rows, columns = (
            (*lines, *range(end, end + count))
            for lines, end, count in zip(self.workers, self.size, more, strict=True)
        )
        return Floorplan((self.size[0] + more[0], self.size[1] + more[1]), (rows, columns), self.banks)

    def of_core(self, core: tuple[int, int]) -> Node:
        rows, columns = self.workers
        return rows[core[0] % len(rows)], columns[core[1] % len(columns)]

    def of_bank(self, bank: int, noc: int) -> Node:
        return self.banks[noc][bank % len(self.banks[noc])]


def _columns(rows: dict[int, tuple[int, ...]]) -> tuple[Node, ...]:
    return tuple((row, column) for column in rows for row in rows[column])


FLOORPLANS = {
    "wormhole": Floorplan(
        (12, 10),
        ((1, 2, 3, 4, 5, 7, 8, 9, 10, 11), (1, 2, 3, 4, 6, 7, 8, 9)),
        (_columns({0: (11, 1, 5, 7), 5: (1, 11, 2, 9, 8, 3, 5, 7)}),) * 2,
    ),
    "blackhole": Floorplan(
        (12, 17),
        (tuple(range(2, 12)), (*range(1, 8), *range(10, 17))),
        (_columns({0: (11, 2, 9, 5), 9: (11, 3, 8, 6)}), _columns({0: (1, 10, 4, 7), 9: (1, 10, 4, 7)})),
    ),
}
