"""Captures ttnn's ops on a mock chip and checks each: python capture_survey.py [--target CHIP] [--keep DIR] [OPS...].

It needs TILEC_TTNN_PYTHON, and prints a table for the docs.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import ttnn_ops


def tilec(name, *arguments):
    command = [Path(sys.executable).with_name("tilec"), name, "--json", *arguments]
    return json.loads(subprocess.run(command, capture_output=True, text=True).stdout)


def verdict(op, target, folder):
    """The outcome, and the first diagnostic behind it."""
    file = folder / f"{op}.mlir"
    answer = tilec("capture", ttnn_ops.__file__, "-o", file, "--target", target, "--", op)
    if not answer["ok"]:
        return "not captured", answer["diagnostics"][0]
    answer = tilec("check", file)
    diagnostics = [each for each in answer["diagnostics"] if each["severity"] != "remark"]
    kinds = ", ".join(
        sorted(
            {
                each.get("kind") or "error"
                for each in diagnostics
                if answer["ok"] or each["severity"] == "error"
            }
        )
    )
    if answer["ok"] and answer["proved"]:
        return f"proved{' with a warning of ' * bool(kinds)}{kinds}", next(iter(diagnostics), None)
    return "unproved" if kinds == "unproved" else f"refused with {kinds}", diagnostics[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", default=list(ttnn_ops.calls()))
    parser.add_argument("--target", default="wormhole")
    parser.add_argument("--keep", type=Path, help="a folder for the IR")
    args, outcomes = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for op in args.ops:
            outcome, cause = verdict(op, args.target, args.keep or Path(scratch))
            outcomes[outcome].append(op)
            where = (
                f"{Path(cause.get('file', '')).name}:{cause.get('line', '')}: {cause['message']}"
                if cause
                else ""
            )
            print(f"{op}: {outcome}  {where}", file=sys.stderr, flush=True)
    print("| Outcome | Count | Ops |\n|---|---|---|")
    for outcome, ops in sorted(outcomes.items()):
        print(f"| {outcome.capitalize()} | {len(ops)} | {', '.join(ops)} |")


if __name__ == "__main__":
    main()
