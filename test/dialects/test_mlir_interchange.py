"""Every dialect's generic form passes through the real `mlir-opt` and back unchanged."""

import shutil
import subprocess
from io import StringIO
from pathlib import Path

import pytest
from xdsl.printer import Printer

from tilec.frontends.sources import new_context
from tilec.ir.text import parse_module
from tilec.universe import UNIVERSE

MLIR_OPT = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
FILES = sorted(Path(__file__).parent.glob("*/ops.mlir"))


def modules_in(path):
    return [parse_module(new_context(), chunk, path.name) for chunk in path.read_text().split("// -----")]


@pytest.mark.skipif(MLIR_OPT is None, reason="needs mlir-opt")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.parent.name)
def test_generic_form_survives_mlir_opt(path):
    for module in modules_in(path):
        Printer(generic := StringIO(), print_generic_format=True).print_op(module)
        command = [MLIR_OPT, "--allow-unregistered-dialect", "--mlir-print-op-generic"]
        done = subprocess.run(command, input=generic.getvalue(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert parse_module(new_context(), done.stdout, "back").is_structurally_equivalent(module)


def test_the_files_reach_every_dialect():
    used = {op.dialect_name() for path in FILES for module in modules_in(path) for op in module.walk()}
    assert used >= set(UNIVERSE.all_dialects)
