"""A model from call to call, and from a file."""

import io
import sys

import numpy as np
import pytest
import torch
from torch import nn

import tilec
from tilec.cli.main import main
from tilec.frontends import arrays
from tilec.support import progress

torch.manual_seed(0)
X = torch.randn(8, 64)


def layers():
    return nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), nn.Tanh()) for _ in range(3))).eval()


def assert_as_in_eager(program, model, x=X):
    np.testing.assert_allclose(program(x), model(x).detach(), atol=0.01)


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_a_weight_is_uploaded_again_only_if_it_has_changed(target, monkeypatch):
    program = tilec.compile(model := layers(), target, example_inputs=(X,))
    assert_as_in_eager(program, model)
    checked, check = [], arrays.check_input
    monkeypatch.setattr(arrays, "check_input", lambda *given: checked.append(given[0].shape) or check(*given))
    assert_as_in_eager(program, model)
    assert checked == [X.shape]
    model[1][0].weight.data[:, :2] = model[1][0].weight.data[:, :2].flip(1) * 9
    assert_as_in_eager(program, model)
    assert checked == [X.shape, X.shape, (64, 64)]


def test_a_change_reaches_the_filters_that_a_norm_is_folded_into():
    model, x = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8)).eval(), torch.randn(1, 4, 6, 6)
    program = tilec.compile(model, example_inputs=(x,))
    assert_as_in_eager(program, model, x)
    model[1].running_var.fill_(4)
    assert_as_in_eager(program, model, x)


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.step = nn.Parameter(torch.ones(8, 64))
        self.register_buffer("total", torch.zeros(8, 64))

    def forward(self, x):
        self.total += x * self.step
        return self.total * 2, self.step


def test_a_result_is_never_the_memory_of_a_resident_weight():
    program = tilec.compile(Counter(), "pto", example_inputs=(X,))
    program(X)[1][...] = 5
    np.testing.assert_allclose(program(X)[0], 4 * X, rtol=1e-6)


def saved(model, folder):
    torch.export.save(torch.export.export(model, (X,)), path := folder / "model.pt2")
    return str(path)


def test_a_saved_model_with_state_runs(tmp_path):
    np.save(x := tmp_path / "x.npy", X)
    outputs = [f"--output={tmp_path}/{name}.npy" for name in "ab"]
    assert main(["run", saved(Counter(), tmp_path), "-i", str(x), *outputs]) == 0
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), 2 * X)


def test_the_layer_that_loses_precision_is_named(tmp_path, capsys):
    flags = ["--weights", "1.*=bfp4_b", "--tolerance", "0.01", "--diagnose"]
    assert main(["run", saved(layers(), tmp_path), *flags]) == 1
    out, err = capsys.readouterr()
    rows = [(row.split()[0], row.endswith("out of bounds")) for row in out.splitlines()[-3:]]
    assert rows == [("0", False), ("1", True), ("2", True)]
    assert "launch 2 is the first to leave the reference" in err
    assert "in the layer '1.0'" in err


@pytest.mark.parametrize(("contents", "message"), [(None, "cannot read"), (b"PK", "not an exported model")])
def test_a_file_that_holds_no_model_gets_one_error(contents, message, tmp_path, capfd):
    path = tmp_path / "model.pt2"
    if contents:
        path.write_bytes(contents)
    assert main(["check", str(path)]) == 1
    headline, fix = capfd.readouterr().err.splitlines()
    assert headline.startswith(f"{path}: error: ") and message in headline and fix.startswith("fix: ")


def test_a_terminal_is_told_of_each_layer(monkeypatch):
    shown, update = [], progress._Bar.update
    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    terminal.isatty = lambda: True

    def spy(bar, **fields):
        shown.append((bar.title, fields.get("layer")))
        update(bar, **fields)

    monkeypatch.setattr(progress._Bar, "update", spy)
    tilec.compile(layers(), example_inputs=(X,))(X)
    assert {(title, f"{layer}.0") for title in ("compiling", "running") for layer in range(3)} <= {*shown}
    assert "compiling" in terminal.getvalue()
    assert sys.stderr is terminal
