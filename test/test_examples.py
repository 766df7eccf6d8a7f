"""Every example runs as a new user would run it. Those that need a download are left out."""

import runpy
import sys
from pathlib import Path

import pytest

from tilec.cli.main import main

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def examples(*patterns):
    found = (path for pattern in patterns for path in EXAMPLES.glob(pattern))
    paths = sorted(path for path in found if path.stem not in ("gpt2", "generate"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@examples("**/*.mlir", "**/*.block", "*.toml", "nki/*.py")
def test_the_command_in_its_first_line_works(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(EXAMPLES)
    suggested = path.read_text(encoding="utf-8").partition("\n")[0].partition(": tilec ")[2]
    assert main(suggested.split() or ["run", str(path)]) == 0


@examples("*.py")
def test_scripts(path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path)])
    defined = runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or "MergeReadBarriers" in defined
