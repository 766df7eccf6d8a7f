"""`tilec estimate` and `tilec tune` as a user meets them."""

import json
import re
from collections import defaultdict
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import pytest

MATMUL = """\
func.func @main(%a: tensor<128x512xbf16>, %b: tensor<512x128xbf16>) -> tensor<128x128xbf16> {
  %c = tile.matmul %a, %b : tensor<128x512xbf16>, tensor<512x128xbf16> -> tensor<128x128xbf16> // </code><b>
  func.return %c : tensor<128x128xbf16>
}
"""
HAND_WRITTEN = Path(__file__).parents[2] / "examples/tensix/multicast.mlir"


@pytest.fixture(autouse=True)
def files(command):
    Path("m.mlir").write_text(MATMUL)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], defaultdict(list)
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts[self.tags[-1][0] if self.tags else None].append(data)


def test_text_and_json_tell_the_same_story(command):
    text, data = (
        command("tilec estimate m.mlir --grid 2x2"),
        command("tilec estimate m.mlir --grid 2x2 --json"),
    )
    data = json.loads(data.out)
    assert f"wormhole (modelled, {data['calibration']})" in text.out
    assert re.search(r"\n  matrix products +\d+%  measured\n", text.out)
    assert f"cycles         {data['cycles']:,}\n" in text.out
    assert f"bottleneck     {data['bottleneck']}\n" in text.out
    assert f"{data['stalls'][0]['unit']} waits for {data['stalls'][0]['reason']}" in text.out
    assert (data["stalls"][0]["file"], data["stalls"][0]["line"]) == ("m.mlir", 2)
    assert data["counts"]["matmul_macs"] == 128 * 128 * 512
    assert f"minimum        {data['minimum_cycles']:,} cycles" in text.out
    assert {"measured", "derived", "assumed"} == {cost["basis"] for cost in data["costs"]}
    assert 0 < data["minimum_cycles"] <= data["bound_cycles"] <= data["cycles"]
    assert "remark: tile.matmul uses blocks of" in text.err


@pytest.mark.parametrize(("target", "status"), [("trn3", "modelled, uncalibrated"), ("pto", "counts only")])
def test_other_families_say_how_little_they_know(command, target, status):
    outcome = command(f"tilec estimate m.mlir --target {target} --report r.html")
    assert f"{target} ({status})" in outcome.out
    assert ("\ncycles " in outcome.out) == (target != "pto")
    assert f"{target} ({status})" in Page("r.html").texts["dd"]


def test_the_trace_has_a_track_a_kernel_named_stalls_and_counters(command):
    data = json.loads(command("tilec estimate --target wormhole --trace t.json --json", HAND_WRITTEN).out)
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    named = lambda kind: [event["args"]["name"] for event in events if event["name"] == kind]  # noqa: E731
    assert named("process_name") == [f"core [0, {column}]" for column in range(4)]
    assert named("thread_name") == ["reader", "writer"] * 4
    slices = [event for event in events if event["ph"] == "X"]
    assert "waits for semaphore %arrived" in {each["name"] for each in slices if each["cat"] == "stalled"}
    assert max(each["ts"] + each["dur"] for each in slices) == pytest.approx(data["seconds"] * 1e6)
    for first, second in pairwise(slices):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"] + 1e-9
    levels = {event["args"]["pages"] for event in events if event["ph"] == "C"}
    assert {0, 1} <= levels <= {0, 1, 2}


def test_the_page_is_self_contained_and_names_stay_text(command):
    name = "<img src=x onerror=alert(1)><script>&'\".mlir"
    Path(name).write_text(MATMUL)
    assert command("tilec estimate --grid 2x3 --block 64x32x64 --report r.html", name).status == 0
    page = Page("r.html")
    tags = [tag for tag, _ in page.tags]
    assert page.texts["h1"] == [name]
    assert page.texts["code"][0].endswith("// </code><b>")
    assert "img" not in tags
    assert tags.count("script") == 2
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert {"Cores", "Local memory of a core", "Roofline", "Stalls by source line"} <= set(page.texts["h2"])
    data = json.loads(page.texts["script"][0])
    assert list(data["groups"]) == [each["data-group"] for _, each in page.tags if "data-group" in each]
    assert f"{name}:2" in {source for _, _, source in data["kinds"]}
    assert "<" not in page.texts["script"][0]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("estimate m.mlir --target pto --trace t.json", 1, "no timeline"),
        ("estimate m.mlir --report m.mlir", 2, "named twice"),
        ("estimate m.mlir --target reference", 1, "no cycles"),
        ("estimate m.mlir --trace t.json --report m.mlir/r.html", 1, "cannot write"),
        ("tune m.mlir --target pto", 1, "no published timings"),
        ("tune m.mlir --trials 0", 2, "at least 1"),
        ("tune m.mlir -o t.json --jobs 0", 2, "option 'jobs'"),
        ("tune m.mlir -o t.json --jobs 2 --scheduler=", 2, "cannot both"),
        ("tune m.mlir -o m.mlir --grid 1x1", 1, "not valid JSON"),
        ("estimate m.mlir --tuning t.json", 1, "cannot read"),
        (f"tune {HAND_WRITTEN}", 1, "already lowered"),
    ],
)
def test_refusals_write_nothing(command, line, status, message):
    outcome = command(f"tilec {line}")
    assert (outcome.status, outcome.err.count("error:")) == (status, 1)
    assert message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["m.mlir"]
    assert Path("m.mlir").read_text() == MATMUL


def test_tuned_flags_give_the_cycles_promised_and_leave_given_options_alone(command):
    given = "m.mlir --grid 2x2 --low-perf"
    tuned = json.loads(command(f"tilec tune {given} --trials 6 --json").out)
    assert tuned["cycles"] < tuned["default_cycles"]
    assert all("--grid" not in trial["flags"] for trial in tuned["trials"])
    assert (
        json.loads(command(f"tilec estimate {given} {tuned['flags']} --json").out)["cycles"]
        == tuned["cycles"]
    )


def test_a_tuning_file_gives_the_cycles_promised(command):
    given = "m.mlir --grid 1x1 --low-perf"
    *_, total, best = command(f"tilec tune {given} --trials 3 -o t.json").out.splitlines()
    estimate = json.loads(command(f"tilec estimate {given} {best.removeprefix('best: ')} --json").out)
    assert total.startswith(f"in all: {estimate['cycles']:,}  ")
    assert not total.endswith("1.00x")


def test_tune_prints_the_best_flags_last(command):
    lines = command("tilec tune m.mlir --target trn2 --trials 3").out.splitlines()
    assert "modelled cycles" in lines[0]
    assert lines[-1].startswith("best: ")
    assert lines[1].endswith(lines[-1].removeprefix("best: ").replace("no flags", "(the compiler's choice)"))


def test_every_command_heeds_a_chip_from_a_file(command):
    Path("chip.toml").write_text('base = "wormhole"\nname = "<blink>\\"tiny"\ngrid = [1, 2]\n')
    whole, tiny = (
        json.loads(command(f"tilec estimate m.mlir --json --report r.html {flags}").out)["cycles"]
        for flags in ("", "--target chip.toml")
    )
    assert whole < tiny
    assert "blink" not in dict(Page("r.html").tags)
    assert command("tilec tune m.mlir --target chip.toml").status == 0
    assert command("tilec check", HAND_WRITTEN).status == 0
    assert "[no-such-core]" in command("tilec check --target chip.toml", HAND_WRITTEN).err
