from dataclasses import dataclass

import pytest

from tilec.cli import main, opt


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `tilec ...` or `tilec-opt ...` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        name, *arguments = line.split()
        try:
            status = (opt if name == "tilec-opt" else main).main([*arguments, *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
