"""Every example in docs/faults.md: the wrong form has the fault that it stands under, and the right form none."""

import re
from pathlib import Path

import numpy as np
import pytest

import tilec
from tilec.analysis.tensix.faults import Fault
from tilec.cli.main import main

ROOT = Path(__file__).parents[4]
PAGE = (ROOT / "docs/faults.md").read_text(encoding="utf-8")
FRAME = re.search(r"```mlir\n(.*?)```", PAGE, re.DOTALL)[1]
EXAMPLES = dict(re.findall(r"^### ([\w-]+)\n.*?```diff\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


def source(example, sign):
    text = "".join(line[1:] for line in example.splitlines(keepends=True) if line[0] in (" ", sign))
    places = {
        "func.func": r"(?s).*",
        "tensix.program": r"(?s)tensix.program.*?\n  }",
        "tensix.kernel": r"(?s)tensix.kernel.*?}",
    }
    return re.sub(
        next((at for op, at in places.items() if op in text), r"\.\.\."), lambda _: text, FRAME, count=1
    )


def run(text, **options):
    inputs = [np.ones((4, 512), np.float32), np.arange(8, dtype=np.int32)] if "%table" in text else []
    tilec.compile(text, **options).run(*inputs)


def test_every_fault_has_an_entry():
    assert set(Fault) <= set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_is_wrong_and_then_right(name):
    wrong = source(EXAMPLES[name], "-")
    run(source(EXAMPLES[name], "+"))
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(wrong)
    assert raised.value.kind == name
    if name == "unproved":
        run(wrong, verify=False)
        return
    for seed in (None, 1):
        with pytest.raises(tilec.Error, match=re.escape(f"[{name}]")):
            run(wrong, verify=False, schedule_seed=seed)


def test_the_report_at_the_top_is_real(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("deadlock.mlir").write_text(source(EXAMPLES["deadlock"], "-"))
    assert main(["check", "deadlock.mlir"]) == 1
    assert f"$ tilec check deadlock.mlir\n{capsys.readouterr().err}```" in PAGE
    assert main(["check", "deadlock.mlir", "--json"]) == 1
    assert '"kind": "deadlock"' in capsys.readouterr().out
