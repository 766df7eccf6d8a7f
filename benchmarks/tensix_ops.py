"""Our code for single ops, modelled, against Tenstorrent's timings of its own (data/ops.csv).

    python benchmarks/tensix_ops.py [FOLDER] [--only attention ...] [--default]

FOLDER holds ttnn's captured kernels, as for `measured_ops.py`. With it, each row also has those in the same model,
which is the fair comparison. Like ttnn's kernels, ours compute in 16 bits and with the fast exp, which is what
`approximate` allows; `--default` leaves that out. A time spans the kernels, with the gaps between an op's launches.
"""

import argparse
import statistics
import sys
from pathlib import Path

import measured_ops
import numpy as np
import ttnn_rows

import tilec

DECODE = "paged SDPA decode"
GOALS = {"attention": 1.15, "one core": 0.5, "others": 1.25, "median": 1.0}
"""Our time over theirs."""


def tensor(shape, format):
    """As the table's rows have it: in tiles, interleaved in DRAM."""
    layout = "#tile.tiled<bfp8_b>" if format.lower() in ("bfloat8_b", "bfp8_b") else "#tile.tiled"
    return f"tensor<{'x'.join(map(str, shape))}xbf16, {layout}>"


def function(inputs, result, *lines):
    """Arguments are %a, %b and %c, and the last line gives %y. `{a}` stands for a type."""
    types = dict(zip("abc", inputs, strict=False), y=result)
    arguments = ", ".join(f"%{name}: {types[name]}" for name in "abc"[: len(inputs)])
    body = "\n".join(lines).format_map(types)
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nfunc.return %y : {result}\n}}"


def attention(queries, keys, formats, mask=""):
    q, k = map(tensor, (queries, keys), formats)
    return function([q, k, k], q, f"%y = tile.attention %a, %b, %c {mask} : {{a}}, {{b}}, {{c}} -> {{y}}")


def normalisation(name, shape, parameters):
    x, vector = tensor(shape, "bf16"), f"tensor<{shape[-1]}xbf16>"
    operands, types = (
        ", ".join(each[: 1 + parameters]) for each in (["%a", "%b", "%c"], ["{a}", "{b}", "{c}"])
    )
    clause = "eps 1.0e-5" if parameters else f"axis {len(shape) - 1}"
    return function(
        [x, *[vector] * parameters], x, f"%y = tile.{name} {operands} {clause} : {types} -> {{y}}"
    )


def linear(row):
    shapes, formats = (row[column].replace("->", "").split() for column in ("shapes", "dtypes"))
    *inputs, result = (
        tensor(ttnn_rows.numbers(shape)[-2:], it) for shape, it in zip(shapes, formats, strict=True)
    )
    lines = ["%p = tile.matmul %a, %b : {a}, {b} -> {y}", "%y = tile.add %p, %c : {y}, {c} -> {y}"]
    if "RELU" in row["op"]:
        lines[1:] = lines[1].replace("%y", "%s"), "%z = tile.fill 0.0 : tensor<bf16>"
        lines.append("%y = tile.maximum %s, %z : {y}, tensor<bf16> -> {y}")
    return function(inputs, result, *lines)


def program_of(row):
    """Ours for a row, if it is of a kind that has a goal."""
    sizes, first = ttnn_rows.numbers(row["shapes"]), ttnn_rows.numbers(row["shapes"].split()[0])
    match row["kind"]:
        case "attention" if row["op"] == DECODE:  # Our cache is not paged.
            users, queries, heads, keys, depth = sizes
            return attention(
                (users, heads, queries // heads, depth), (users, heads, keys, depth), ("bf16", "bfp8_b")
            )
        case "attention":
            queries, heads, length, depth = sizes
            shapes = (heads, queries // heads, length, depth), (heads, 1, length, depth)
            return attention(*shapes, ["bfp8_b"] * 2, 'where "k <= q"')
        case "softmax":
            return normalisation("softmax", first, 0)
        case "norm":
            return normalisation(
                *(("rms_norm", first, 1) if "RMS" in row["op"] else ("layer_norm", first, 2))
            )
        case "matmul" if len(row["shapes"].split()) == 5 and "BFLOAT8_B" in row["dtypes"]:
            return linear(row)


def microseconds(source, chip, **options):
    estimate, timing = tilec.compile(source, chip, **options).estimate(), chip.timing
    return (estimate.cycles - timing.launch_cycles) / timing.clock_hertz * 1e6


def ours(row, source, approximate):
    chip = measured_ops.card(row["chip"], tilec.chip(measured_ops.target_of(row)))
    if cores := measured_ops.LAST_CORES.get(row["chip"]) or (row["cores"] == "64" and "7,7"):
        chip = tilec.chip(chip, grid=[last + 1 for last in reversed(ttnn_rows.numbers(cores))])
    fidelity = row["fidelity"].split()[0].lower()
    options = {"fidelity": fidelity} if "fi" in fidelity else {}
    dest = "bf16" if "dest bf16" in row["fidelity"] else "f32"
    return microseconds(source, chip, approximate=approximate, dest=dest, **options)


def theirs_modelled(line, row, folder):
    try:
        return float(row["measured"]) * (
            1 + measured_ops.error_of(row, measured_ops.captured(line, row, folder))
        )
    except measured_ops.NotReproduced:
        return None


def goal_of(row):
    is_one_core = row["kind"] in ("norm", "softmax") and (
        row["cores"] == "1" or row["shapes"].startswith("32x")
    )
    return "attention" if row["op"] == "SDPA causal" else "one core" if is_one_core else "others"


def traffic(size, channels):
    """A 3x3 convolution's DRAM traffic, over its input, filters and result."""
    x, w = tilec.spec((1, size, size, channels), "bf16"), tilec.spec((channels, 3, 3, channels), "bf16")
    counts = (
        tilec.compile(lambda x, w: tilec.conv2d(x, w, padding=1), example_inputs=(x, w)).estimate().counts
    )
    return (counts["dram_read_bytes"] + counts["dram_write_bytes"]) / (
        4 * np.prod(x.shape) + 2 * np.prod(w.shape)
    )


def wormhole_figures(approximate):
    """Those that have a goal but no timing of Tenstorrent's."""
    chip, heads = tilec.chip("wormhole"), attention((8, 1, 128), (8, 4096, 128), ["bf16"] * 2)
    yield (
        "One user's attention, 8 heads of 4,096 keys, µs",
        microseconds(heads, chip, approximate=approximate),
        130,
    )
    norm = normalisation("rms_norm", (32, 4096), 1)
    yield "`rms_norm` of 32x4096, µs", microseconds(norm, chip, approximate=approximate), 15
    for size, channels in ((56, 64), (28, 128), (14, 256), (7, 512)):
        yield (
            f"3x3 convolution of {size}x{size}x{channels}, DRAM traffic over the least",
            traffic(size, channels),
            2,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", choices=("attention", "softmax", "norm", "matmul", "wormhole"))
    parser.add_argument("--default", action="store_true", help="without `approximate`")
    args, ratios, misses = parser.parse_args(), [], 0
    print("| Op | Card | Ours, modelled µs | ttnn, on silicon | ttnn, modelled | Ours over silicon | Goal |")
    print("|---|---|---|---|---|---|---|")
    for line, row in ttnn_rows.rows().items():
        if row["kind"] in (args.only or [row["kind"]]) and (source := program_of(row)):
            time, measured, goal = ours(row, source, not args.default), float(row["measured"]), goal_of(row)
            modelled = args.folder and theirs_modelled(line, row, args.folder)
            what = f"{row['op'].replace('DeviceOperation', '')} {row['shapes'].partition(' ->')[0]}"
            cells = (
                f"{time:,.1f}",
                f"{measured:,.1f}",
                f"{modelled:,.1f}" if modelled else "",
                f"{time / measured:.2f}",
            )
            print(f"| {what} | {row['chip']} | {' | '.join(cells)} | {GOALS[goal]} |", flush=True)
            ratios += [time / measured] * (goal != "attention")
            misses += time / measured > GOALS[goal]
    if ratios:
        print(
            f"\nThe median of the {len(ratios)} rows other than causal attention is {statistics.median(ratios):.2f}."
        )
        misses += statistics.median(ratios) > GOALS["median"]
    if "wormhole" in (args.only or ["wormhole"]):
        print("\n| On Wormhole | Ours, modelled | Goal |\n|---|---|---|")
        for what, figure, goal in wormhole_figures(not args.default):
            print(f"| {what} | {figure:,.1f} | {goal} |", flush=True)
            misses += figure > goal
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
