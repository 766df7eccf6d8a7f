"""`tilec ttg`."""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from tilec import ttg
from tilec.cli.command import Report, aligned
from tilec.cli.flags import add_option_flags, given_options
from tilec.dialects.tile import GraphOp, spell_shape
from tilec.frontends.arrays import read_npy
from tilec.frontends.sources import load_source, new_context
from tilec.ir.rewriting import ops_in
from tilec.passes.configure import Configure
from tilec.passes.pipeline import import_foreign_ops, make_passes, run_passes
from tilec.passes.tile import LOWERING
from tilec.support.diagnostics import Error, UsageError
from tilec.support.files import write_files
from tilec.support.options import Options, numbers, read_options, read_value
from tilec.ttg.drawing import svg


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="show this program's first graph")
    parser.add_argument("--target", help="the chip that FILE is tiled for")
    parser.add_argument("--shape", metavar="MxN[xK]", help="or build a graph of this shape")
    parser.add_argument(
        "--tile", metavar="MxN[xK]", default="32", help="one number means a square (default 32)"
    )
    masks = parser.add_mutually_exclusive_group()
    masks.add_argument("--mask", help="'causal', a formula such as 'abs(q - k) < 256', or a .npy of Booleans")
    masks.add_argument("--band", type=int, metavar="WIDTH", help="keep whole tiles, as tilec.ttg.tile_band")
    parser.add_argument("-o", "--svg", type=Path, metavar="OUT.svg", help="draw the graph")
    add_option_flags(parser)


def run(args: argparse.Namespace) -> Report:
    if (args.file is None) == (args.shape is None):
        raise UsageError("there must be one graph to show", fix="give either FILE or --shape")
    graph = _of_program(args) if args.file else _of_flags(args)
    roles = {role.name.lower(): int((graph.l2_table["role"] == role).sum()) for role in ttg.Role}
    tiles, grid = int((graph.l2_table["k_start"] == 0).sum()), math.prod(graph.grid.counts)
    rank = 3 if graph.shape[2] > 1 else 2
    title = f"{spell_shape(graph.shape[:rank])} in tiles of {spell_shape(graph.tile[:rank])}"
    if args.svg:
        write_files({args.svg: svg(graph, title)})
    table_bytes = graph.l1_map.nbytes + graph.l2_table.nbytes
    rows = {
        "layout": title,
        "active tiles": f"{tiles} of {grid} ({tiles / grid:.1%})",
        "entries": f"{len(graph)}: " + ", ".join(f"{count} {role}" for role, count in roles.items()),
        "tables": f"{table_bytes:,} bytes",
    }
    counts = {"tiles": tiles, "dense_tiles": grid, "entries": len(graph), "table_bytes": table_bytes}
    return Report(aligned(rows), {"shape": graph.shape, "tile": graph.tile, **counts, "roles": roles})


def _of_flags(args: argparse.Namespace) -> ttg.TileGraph:
    options = Options.of(given_options(args))
    shape = _sizes("shape", args.shape, 2)
    if args.band is not None:
        mask = ttg.tile_band(args.band)
    elif args.mask and args.mask.lower().endswith(".npy"):
        mask = read_npy(Path(args.mask))
    else:
        mask = ttg.causal() if args.mask == "causal" else args.mask
    tile = _sizes("tile", args.tile, len(shape))
    return ttg.build(shape, tile, mask, options.order or "row", options.split_k or 1)


def _sizes(name: str, text: str, rank: int) -> tuple[int, ...]:
    parts = re.split("[x,]", text)
    parts *= rank if len(parts) == 1 else 1
    return read_value(name, numbers("MxNxK" if len(parts) > 2 else "MxN", 1), "x".join(parts))


def _of_program(args: argparse.Namespace) -> ttg.TileGraph:
    given, context = read_options(given_options(args)), new_context()
    module: ModuleOp = load_source(context, args.file, Options.of(given))
    import_foreign_ops(context, module)
    tiling = make_passes(LOWERING[: LOWERING.index("tile-lower-graphs")])
    run_passes([Configure(args.target, given), *tiling], context, module)
    for op in ops_in(module, GraphOp):
        return op.graph
    raise Error("this program has no tile graph", module, fix="give it a mask, --order or --split-k")
