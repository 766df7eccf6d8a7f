"""The commands as a user meets them: good input, bad input, and files as people save them."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest

MATMUL = """\
// Größe: 40×32
func.func @main(%a: tensor<40x32xbf16>, %b: tensor<32x32xbf16>) -> tensor<40x32xbf16> {
  %c = tile.matmul %a, %b : tensor<40x32xbf16>, tensor<32x32xbf16> -> tensor<40x32xbf16>
  func.return %c : tensor<40x32xbf16>
}
"""
A, B = (np.random.default_rng(0).integers(-2, 3, shape).astype(np.float32) for shape in ((40, 32), (32, 32)))


@pytest.fixture(autouse=True)
def files(command):
    Path("m.mlir").write_text(MATMUL, encoding="utf-8")
    np.save("a.npy", A)
    np.save("b.npy", B)


def assert_one_error(outcome, status, *parts):
    assert outcome.status == status
    assert outcome.err.count("error:") == 1
    assert "Traceback" not in outcome.err and "[internal]" not in outcome.err
    for part in parts:
        assert part in outcome.err


@pytest.mark.parametrize("target", ["wormhole", "blackhole", "pto", "trn2", "reference"])
def test_run(command, target):
    outcome = command(f"tilec run m.mlir -i a.npy -i b.npy -o c.npy --json --target {target}")
    report = json.loads(outcome.out)
    assert (outcome.status, report["ok"], report["error"]["absolute"]) == (0, True, 0)
    assert report["stats"]["launches"] == 1
    np.testing.assert_array_equal(np.load("c.npy"), A @ B)


def test_lowered_ir_runs_checks_and_lowers_to_itself(command):
    assert command("tilec lower m.mlir --target blackhole -O0 -o low.mlir").status == 0
    assert "no NumPy reference" in command("tilec run low.mlir -i a.npy -i b.npy -o c.npy").out
    np.testing.assert_array_equal(np.load("c.npy"), A @ B)
    assert "legal on blackhole" in command("tilec check low.mlir").out
    assert len(command("tilec lower low.mlir").out.splitlines()) == len(
        Path("low.mlir").read_text().splitlines()
    )
    assert "already lowered, so grid cannot change it" in command("tilec check low.mlir --grid 2x2").err
    assert_one_error(command("tilec run low.mlir --target pto"), 1, "already lowered for blackhole")
    Path("small.toml").write_text('base = "blackhole"\nl1_bytes = 1048576\n')
    assert_one_error(command("tilec check low.mlir --target small.toml"), 1, "another")


def test_a_mismatch_fails_and_writes_nothing(command):
    Path("c.npy").write_text("precious")
    assert_one_error(command("tilec run m.mlir --fidelity lofi --tolerance 1e-6 -o c.npy"), 1, "[mismatch]")
    assert Path("c.npy").read_text() == "precious"


def test_a_mismatch_names_the_worst_element(command):
    error = json.loads(command("tilec run m.mlir --fidelity lofi --tolerance 1e-6 --json").out)["error"]
    worst = error["worst"]
    assert 0 < error["failures"] <= error["elements"]
    assert abs(worst["got"] - worst["expected"]) == error["absolute"] > worst["bound"]
    outcome = command("tilec run m.mlir --fidelity lofi --tolerance 1e-6")
    assert f"output 0 at {worst['index']} is " in outcome.err
    assert f"{error['failures']:,} of {error['elements']:,} elements" in outcome.out


def test_a_result_that_rounding_swamps_does_not_pass_silently(command):
    Path("noise.mlir").write_text("""!t = tensor<32x32xbf16>
    func.func @main(%x: !t) -> !t {
      %large = tile.fill 128.0 : !t
      %sum = tile.add %x, %large : !t
      %y = tile.sub %sum, %large : !t
      func.return %y : !t
    }""")
    outcome = command("tilec run noise.mlir --dest bf16")
    assert outcome.status == 0 and "warning: the comparison says little" in outcome.err
    assert "warning" not in command("tilec run m.mlir").err


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("tilec run m.mlir --target wormhol", 2, "did you mean 'wormhole'?"),
        ("tilec run m.mlir --grid 8", 2, "option 'grid' cannot be '8'"),
        ("tilec run m.mlir --fidelity best", 2, "one of lofi, hifi2, hifi3, hifi4"),
        ("tilec run m.mlir --fast", 2, "unrecognized arguments: --fast"),
        ("tilec run m.mlir --set n=1", 2, "only a Block or NKI kernel has arguments"),
        ("tilec run m.mlir -o c.npy -o d.npy", 2, "2 output files for 1 outputs"),
        ("tilec run m.mlir --entry mian", 1, "did you mean 'main'?"),
        ("tilec run m.mlir --grid 9x9", 1, "8x8"),
        ("tilec run absent.mlir", 1, "absent.mlir: error: cannot read this file"),
        ("tilec run .", 1, "cannot read this file"),
        ("tilec run a.npy", 1, "binary file"),
        ("tilec run m.mlir -i a.npy", 1, "takes 2 inputs, not 1"),
        ("tilec run m.mlir -i b.npy -i b.npy", 1, "b.npy: error: input 'a' must be 40x32, but it is 32x32"),
        ("tilec run m.mlir -i m.mlir -i b.npy", 1, "not a .npy file"),
        ("tilec run m.mlir -o m.mlir/c.npy", 1, "cannot write this file"),
        ("tilec run m.mlir --max-source 100", 1, "--max-source"),
        ("tilec run m.mlir --max-nesting 1", 1, "--max-nesting"),
        ("tilec run m.mlir --max-memory 1K", 1, "--max-memory"),
        ("tilec emit m.mlir --target reference -o out", 1, "nothing to emit"),
        ("tilec ttg --shape 64x64 --mask q", 1, "cannot read the mask"),
        ("tilec ttg m.mlir", 1, "no tile graph"),
        ("tilec-opt m.mlir -p tile-fuze", 2, "did you mean 'tile-fuse'?"),
        ("tilec-opt m.mlir -p tilec-lower{gird=2x2}", 2, "did you mean 'grid'?"),
        ("tilec-opt m.mlir -p tilec-lower{", 2, "cannot read the pipeline"),
        ("tilec-opt m.mlir --load absent.py", 1, "cannot load this file"),
    ],
)
def test_faults(command, line, status, message):
    assert_one_error(command(line), status, message)


def test_an_error_quotes_its_line_and_is_json_on_request(command):
    Path("m.mlir").write_text(MATMUL.replace("32x32", "31x32"), encoding="utf-8")
    assert_one_error(
        command("tilec check m.mlir"), 1, "m.mlir:3:3: error:", "\n  %c = tile.matmul", "\n  ^\nfix: "
    )
    (error,) = json.loads(command("tilec check m.mlir --json").out)["diagnostics"]
    assert (error["file"], error["line"], error["column"]) == ("m.mlir", 3, 3)


@pytest.mark.parametrize(
    "line", ["tilec-opt m.mlir -o out", "tilec lower m.mlir -o out", "tilec run m.mlir -o out"]
)
def test_a_failed_command_leaves_its_output_alone(command, line):
    Path("m.mlir").write_text("func.func @")
    Path("out").write_text("precious")
    assert_one_error(command(line), 1)
    assert Path("out").read_text() == "precious"


@pytest.mark.slow
@pytest.mark.parametrize("target, message", [("wormhole", "DRAM"), ("trn2", "--max-memory")])
def test_a_tensor_too_large(command, target, message):
    Path("m.mlir").write_text(MATMUL.replace("40x", "400000000x"), encoding="utf-8")
    assert_one_error(command(f"tilec run m.mlir --no-verify --target {target}"), 1, message)


def test_deep_nesting_is_refused_at_once(command):
    Path("m.mlir").write_text("builtin.module {" * 100_000)
    assert_one_error(command("tilec check m.mlir"), 1, "nested more than 100 deep")


@pytest.mark.parametrize(
    "name, data",
    [
        ("bom.mlir", MATMUL.encode("utf-8-sig")),
        ("crlf.mlir", MATMUL.replace("\n", "\r\n").encode()),
        ("tabs.mlir", MATMUL.replace(" ", "\t").rstrip().encode()),
        ("powershell.mlir", MATMUL.replace("\n", "\r\n").encode("utf-16")),
        ("ansi.mlir", MATMUL.encode("cp1252")),
        ("行列 é.MLIR", MATMUL.encode()),
    ],
)
def test_source_as_people_save_it(command, name, data):
    Path(name).write_bytes(data)
    assert command("tilec-opt", name).out == command("tilec-opt m.mlir").out != ""


@pytest.mark.parametrize(
    "array",
    [np.asfortranarray(A), A.astype(">f4"), A.astype(float), A.astype(ml_dtypes.bfloat16), A.astype(int)],
)
def test_arrays_as_people_save_them(command, array):
    np.save("a.npy", array)
    assert command("tilec run m.mlir -i a.npy -i b.npy -o c.npy --target reference").status == 0
    np.testing.assert_array_equal(np.load("c.npy"), A @ B)


def test_arrays_that_are_refused(command):
    line = "tilec run m.mlir -i a.npy -i b.npy --target reference"
    Path("a.npy").write_bytes(Path("a.npy").read_bytes()[:-4])
    assert_one_error(command(line), 1, "its header promises 5,120")
    np.save("a.npy", A.astype(object), allow_pickle=True)
    assert_one_error(command(line), 1, "pickled")
    np.save("a.npy", A.astype(complex))
    assert_one_error(command(line), 1, "not real numbers")


def test_ttg_counts_and_draws(command):
    outcome = command(
        "tilec ttg --shape 4096 --tile 128 --order hilbert -o g.svg --json --mask", "abs(q - k) < 256"
    )
    assert json.loads(outcome.out)["roles"] == {"main": 94, "boundary": 60, "speculative": 0}
    classes = [element.get("class") for element in ElementTree.parse("g.svg").iter()]
    assert (classes.count("main"), classes.count("boundary")) == (94, 60)
    assert "2 of 2" in command("tilec ttg m.mlir --order z --block 32x32x32").out


def test_examples_are_listed_copied_and_never_overwrite(command):
    assert "matmul.mlir" in command("tilec examples").out
    assert command("tilec examples matmul.mlir -o copy").status == 0
    assert command("tilec check copy/matmul.mlir --target reference").status == 0
    Path("copy/matmul.mlir").write_text("edited")
    assert_one_error(command("tilec examples -o copy"), 1, "a different file is here already")


@pytest.mark.parametrize("flag", ["--depth 99999999999", f"--split-k {2**64}"])
def test_absurd_options(command, flag):
    assert_one_error(command(f"tilec check m.mlir {flag}"), 2, "give a whole number from 1 to")


def test_the_deepest_buffers_shrink_to_fit(command):
    assert command("tilec run m.mlir --depth 65535").status == 0


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2", "reference"])
@pytest.mark.parametrize("rows", [10**20, 2**62])
def test_absurd_sizes(command, target, rows):
    Path("m.mlir").write_text(MATMUL.replace("<40x", f"<{rows}x"), encoding="utf-8")
    assert_one_error(command(f"tilec check m.mlir --target {target}"), 1, "m.mlir:", "fix:")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("line", ["tilec lower m.mlir", "tilec check m.mlir --json", "tilec-opt m.mlir"])
def test_standard_output_on_a_full_disk(line):
    name, *arguments = line.split()
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [Path(sys.executable).with_name(name), *arguments], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr.count("error:")) == (1, 1)
    assert "cannot write the output" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_an_output_file_on_a_full_disk(command):
    assert_one_error(command("tilec lower m.mlir -o /dev/full"), 1, "cannot write this file")


@pytest.mark.parametrize("entry", ["tilec", "tilec_opt"])
def test_ctrl_c_during_start_up(entry):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, args: event == "import" and args[0] == "xdsl" and signal.raise_signal(signal.SIGINT))
from tilec.cli import {entry}
{entry}()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")
