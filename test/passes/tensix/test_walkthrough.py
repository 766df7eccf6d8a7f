"""The excerpts in docs/tensix-lowering.md are what the passes print."""

import re
from pathlib import Path

from tilec.frontends.sources import new_context
from tilec.hardware.tensix import WORMHOLE
from tilec.ir.text import parse_module
from tilec.passes.pipeline import Pipeline

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/tensix-lowering.md").read_text(encoding="utf-8")


def test_the_page_names_every_pass_and_quotes_them_truly():
    excerpts = dict(re.findall(r"^### `(\S+)`\n.*?```mlir\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
    source = (ROOT / "examples/tilize.mlir").read_text(encoding="utf-8")
    text = f'builtin.module attributes {{tile.options = {{grid = "1x1"}}}} {{\n{source}\n}}'
    context = new_context()
    for each in Pipeline.default(WORMHOLE).passes:
        assert f"`{each.name}`" in PAGE or not each.name.startswith("tensix")
        # Going through text shows that each step is complete on its own.
        module = parse_module(context, text, "step.mlir")
        each.apply(context, module)
        text = str(module)
        lines = (line.strip() for line in text.splitlines())
        for quoted in filter(None, map(str.strip, excerpts.pop(each.name, "").splitlines())):
            assert quoted in lines, each.name
    assert not excerpts
