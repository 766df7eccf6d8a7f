"""`tilec capture`, as far as it goes without ttnn."""

import sys

import pytest

import tilec
from tilec.cli.main import main
from tilec.ir.locations import with_aliases
from tilec.ir.text import text_of
from tilec.support.diagnostics import position_of


@pytest.fixture
def complaint(tmp_path, capsys, monkeypatch):
    def capture(python, script="model.py"):
        (tmp_path / "model.py").write_text("import ttnn\n")
        monkeypatch.setenv("TILEC_TTNN_PYTHON", str(python))
        assert main(["capture", str(tmp_path / script), "-o", str(tmp_path / "run.mlir"), "--", "-x"]) == 1
        assert not (tmp_path / "run.mlir").exists()
        return capsys.readouterr().err

    return capture


def test_another_release_is_refused_by_name(complaint, tmp_path, monkeypatch):
    for file, text in {
        "ttnn/__init__.py": "",
        "ttnn-0.70.0.dist-info/METADATA": "Name: ttnn\nVersion: 0.70.0",
    }.items():
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "has ttnn 0.70.0, but capturing works with 0.81.1 only" in complaint(sys.executable)


def test_what_is_missing_is_named(complaint):
    assert "has no ttnn\nfix: set TILEC_TTNN_PYTHON" in complaint("false")
    assert "cannot run /no/python" in complaint("/no/python")
    assert "modle.py: error: cannot read this file" in complaint(sys.executable, "modle.py")


def test_aliases_keep_files_of_one_name_apart():
    places = ['"a/2 k.cpp":3:5', '"b/2 k.cpp":3:5', '"a/2 k.cpp":3:9', r'"c\\\22 loc(unknown).cpp":1:1']
    lines = "".join(f"noc.async_read_barrier loc({place})\n" for place in places)
    source = f"func.func @main() {{ tensix.program {{ tensix.kernel reader {{ {lines} }} }}\n func.return }}"
    module = tilec.compile(source).module
    again = tilec.compile(with_aliases(text_of(module, locations=True))).module
    assert list(map(position_of, again.walk())) == list(map(position_of, module.walk()))
