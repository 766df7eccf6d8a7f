"""The manual is true: its commands and code run, its links lead somewhere, and generated pages are fresh."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

import tilec

ROOT = Path(__file__).resolve().parents[1]
RUNNABLE = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("tutorial", "getting-started", "architecture", "tile-graphs", "numpy", "block")
    ),
]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def shell(command):
    if command.startswith("pip install"):  # .ci/check-install does it, in clean environments
        return ""
    if command.startswith("tilec capture"):  # It needs ttnn, so `make test-vendor` tries it.
        return ""
    if command.startswith("make"):  # `make test` is what is running now, and its environment is ready
        flags = "" if command.startswith("make demo") else "--dry-run"
        command = command.replace(
            "make", f"make -s -C '{ROOT}' VENV='{sys.prefix}' -o '{sys.prefix}/.ready' {flags}", 1
        )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or "error:" in done.stderr, f"{command}\n{done.stderr}"
    return done.stdout if done.returncode == 0 else done.stderr


def without_fractions(text):
    """The last digits of a rounding error depend on the BLAS."""
    return re.sub(r"\d+\.\d+(e-?\d+)?", "0.0", text.strip())


@pytest.mark.parametrize("page", RUNNABLE)
def test_every_command_and_code_block_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if page != "docs/tutorial.md":
        shutil.copytree(ROOT / "examples", "examples")
    namespace, printed = {}, None
    for language, code in FENCE.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "sh":
            for line in code.splitlines():
                assert "error:" not in shell(line)
        elif language == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
                assert without_fractions(shell(command)) == without_fractions(shown)
        elif language == "python" and ("import torch" not in code or find_spec("torch")):
            exec(code, namespace)
            printed = capsys.readouterr().out
        elif language == "text" and printed:
            assert printed == code
        elif language == "mlir":
            tilec.compile(code)
        elif language == "toml":
            tomllib.loads(code)


def test_the_tutorial_shows_the_example_pass():
    source = (ROOT / "examples/merge_barriers.py").read_text()
    assert source in (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    assert source.count("\n") < 50


def test_the_family_from_another_package_runs(tmp_path, monkeypatch):
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    section = page.partition("### Adding a family from another package")[2]
    (_, module), (_, project) = FENCE.findall(section)[:2]
    ((group, entries),) = tomllib.loads(project)["project"]["entry-points"].items()
    (tmp_path / "acme.py").write_text(module)
    (installed := tmp_path / "acme-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nacme = {entries['acme']}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(ROOT)
    assert "acme1 (simulated)" in shell(re.search(r"`(tilec run .*?)`", section)[1])


def test_the_paths_that_pages_name_exist():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = FENCE.sub("", page.read_text("utf-8"))
        for path in re.findall(r"[` ]((?!out/)\w+/[\w/]+\.py)\b", prose):
            assert (ROOT / path).exists() or (ROOT / "tilec" / path).exists(), f"{page.name} names {path}"


def test_limits_and_measurements_have_one_page_each():
    for page in ROOT.glob("docs/*.md"):
        assert not re.search(r"^##+ (Limits|Measurements)$", page.read_text("utf-8"), re.MULTILINE), page.name


def test_generated_pages_are_fresh():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text("utf-8"))
        ):
            linked = page.parent / path if path else page
            assert linked.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    anchor
                )
