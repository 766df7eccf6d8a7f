"""Tuning each launch of a model: the search, its workers, and the file that `compile` takes."""

import json
import multiprocessing
import operator
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from oracles import normal

import tilec
from tilec.api.tuning.launches import _confirm
from tilec.api.tuning.search import Search
from tilec.api.tuning.trials import Subject
from tilec.api.tuning.workers import Workers
from tilec.api.tuning_file import TuningFile
from tilec.dialects import tensix
from tilec.dialects.tile.dispatch import launches_of
from tilec.passes.tile.tiling.tuned import tuning_groups
from tilec.support.diagnostics import CompilerWarning

X, W, V = (each / 8 for each in normal((64, 64), (64, 64), (64, 32)))
GIVEN = {"example_inputs": (X, W, V), "grid": (1, 2), "low_perf": True}
"""One tile to a block leaves the search something to win."""
TRIALS = 3


def model(x, w, v):
    for _ in range(3):
        x = x @ w
    return x @ v


def tune(path, **more):
    return tilec.tune(model, tuning=path, **{"trials": TRIALS, "verify": False, **GIVEN, **more})


def cycles(**more):
    return tilec.compile(model, verify=False, **GIVEN | more).estimate().cycles


def read(path):
    return TuningFile.read(path, tilec.chip("wormhole"))


def trials_in(path):
    launches = json.loads(path.read_text())["launches"]
    return {(key, *trial) for key, entry in launches.items() for trial in entry["trials"].items()}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    path = tmp_path_factory.mktemp("tuned") / "t.json"
    return tune(path), path


@pytest.fixture
def edited(tuned, tmp_path):
    """Writes a copy of the tuned file, with other fields in it or in each of its entries."""

    def write(entry=None, **fields):
        table = json.loads(tuned[1].read_text())
        table["launches"] = {key: each | (entry or {}) for key, each in table["launches"].items()}
        (path := tmp_path / "edited.json").write_text(json.dumps(table | fields))
        return path

    return write


@pytest.fixture
def measured(monkeypatch):
    """The trials that run in this process."""
    calls, original = [], Subject.cycles

    def cycles(self, choices):
        calls.append(self)
        return original(self, choices)

    monkeypatch.setattr(Subject, "cycles", cycles)
    return calls


def test_a_tuned_model_is_as_fast_as_promised_and_still_right(tuned):
    found, path = tuned
    program = tilec.compile(model, tuning=path, **GIVEN)
    assert program.estimate().cycles == found.cycles < found.default_cycles
    np.testing.assert_allclose(program(X, W, V), model(X, W, V), atol=0.02)
    assert tilec.compile(str(program), verify=False).estimate().cycles == found.cycles


def test_equal_layers_share_an_entry_and_a_trial_finds_its_input_where_the_model_left_it(tmp_path):
    _, head = tune(tmp_path / "t.json", trials=1, grid=None, low_perf=None).launches
    *_, last = tilec.compile(model, example_inputs=(X, W, V), verify=False).estimate().launches
    assert head.default_cycles == last.cycles


def test_keys_do_not_depend_on_the_process_the_names_or_the_depth(tuned):
    code = """
import sys, tilec
from tilec.passes.tile.tiling.tuned import tuning_groups
inputs = [tilec.spec(shape, "f32") for shape in ((64, 32), (64, 64), (64, 64))]
with tuning_groups({}) as groups:
    tilec.compile(lambda c, b, a: a @ b @ c, example_inputs=inputs, verify=False)
tilec.tune
print(*groups, *{"dask", "distributed"} & {*sys.modules})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == [launch.key for launch in tuned[0].launches]


def test_a_grid_and_a_depth_reach_their_launch_alone(tuned):
    def shapes(choices):
        with tuning_groups(choices):
            function = tilec.compile(model, verify=False, **GIVEN).function
        programs = (op for op, _ in launches_of(function, tensix.ProgramOp))
        return [(len(op.cores), sum(buffer.pages for buffer in op.buffers)) for op in programs]

    key = tuned[0].launches[-1].key
    plain, narrow, deep = map(shapes, ({}, {key: {"grid": (1, 1)}}, {key: {"depth": 5}}))
    assert plain[:-1] == narrow[:-1] == deep[:-1]
    assert (plain[-1][0], narrow[-1][0]) == (2, 1)
    assert deep[-1][1] > plain[-1][1]


def test_an_interrupted_search_resumes(tuned, tmp_path, measured):
    def interrupt(fraction):
        if fraction >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(path := tmp_path / "t.json", progress=interrupt)
    saved = trials_in(path)
    measured.clear()
    assert tune(path) == tuned[0]
    assert 0 < len(measured) == len(trials_in(tuned[1]) - saved) < 2 * TRIALS
    assert all(subject.text.count("tile.matmul") == 1 for subject in measured)


def test_the_choices_of_another_release_are_kept_and_its_trials_are_not(tuned, edited):
    file = read(edited(tilec="0.0.1"))
    assert file.choices == read(tuned[1]).choices != {}
    assert not any(entry.trials for entry in file.launches.values())


def test_a_local_process_runs_the_trial_that_is_missing(tuned, tmp_path, measured):
    table = json.loads(tuned[1].read_text())
    table["launches"][tuned[0].launches[0].key]["trials"].popitem()
    (path := tmp_path / "t.json").write_text(json.dumps(table))
    assert tune(path, jobs=2) == tuned[0]
    assert (trials_in(path), measured) == (trials_in(tuned[1]), [])


def test_a_killed_process_loses_no_result():
    others, seen = set(multiprocessing.active_children()), set()

    def kill_once(fraction):
        workers = set(multiprocessing.active_children()) - others
        if not seen:
            next(iter(workers)).kill()
        seen.update(workers)

    parts = range(1, 300)
    space = SimpleNamespace(starts=[{"split_k": n} for n in parts], around=lambda choices: ())
    search = Search(space, operator.itemgetter("split_k"), {"": 0}, most=300)
    Workers.of(2, None).finish([search], kill_once)
    assert [trial.cycles for trial in search.trials] == [0, *parts]
    assert len(seen) > 2


def test_a_lost_dask_worker_loses_no_result(tuned, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    first, ran_on, original = threading.Lock(), [], tilec.api.tuning.trials.parse_module

    def leave_in_the_first_trial(*arguments):
        ran_on.append(worker := distributed.get_worker())
        if first.acquire(blocking=False):
            distributed.utils.sync(worker.loop, worker.close, executor_wait=False)
        return original(*arguments)

    monkeypatch.setattr("tilec.api.tuning.trials.parse_module", leave_in_the_first_trial)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        tune(path := tmp_path / "t.json", trials=2, scheduler=cluster.scheduler_address)
        assert len(cluster.scheduler.workers) == 1
    assert len(ran_on) > len(trials_in(path))
    assert len(trials_in(path) & trials_in(tuned[1])) >= 4


@pytest.mark.parametrize("scheme", ["tcp", "nope"])
def test_a_scheduler_that_does_not_answer_is_an_error(scheme):
    config = pytest.importorskip("dask.config")
    with socket.socket() as deaf, config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        deaf.bind(("127.0.0.1", 0))
        workers = Workers.of(None, f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(tilec.Error, match="cannot reach a Dask scheduler"):
            workers.finish([SimpleNamespace(is_done=False)], print)


def test_choices_that_harm_their_neighbours_are_dropped():
    in_model = {"a": 10, "b": -35, "c": 10, "d": 10}
    kept = _confirm(dict.fromkeys(in_model, 10), 100, lambda keys: 100 - sum(map(in_model.get, keys)))
    assert kept == (["a", "c", "d"], 70)


@pytest.mark.parametrize(
    ("entry", "fields", "message"),
    [
        ({"choice": {"grid": "1x1"}}, {}, r"ignored, since it takes [\d,]+ cycles, not"),
        ({"choice": {"block": "33x32x32"}}, {}, "ignored, since with it block 33x32x32"),
        ({}, {"options": {"fidelity": "lofi"}}, "made with --fidelity lofi, not --grid 1x2"),
        (
            {},
            {"launches": {"0123": {"name": "gone", "choice": {}}}},
            r"matches 1 of the 1 entries: 0123 \(gone",
        ),
    ],
)
def test_a_tuning_that_does_not_help_is_left_out_with_a_warning(tuned, edited, entry, fields, message):
    with pytest.warns(CompilerWarning, match=message):
        assert cycles(tuning=edited(entry, **fields)) == tuned[0].default_cycles


@pytest.mark.parametrize(
    ("entry", "fields", "message"),
    [
        ({}, {"format": "other"}, "not a tuning file"),
        ({}, {"version": 2}, "has version 2"),
        ({}, {"chip": "blackhole"}, "is for blackhole, not wormhole"),
        ({}, {"launches": []}, "'launches' is not an object"),
        ({"trials": {"": "fast"}}, {}, "in the trials of launch .* is not a whole number"),
        ({"choice": {"block": "big"}}, {}, "option 'block' cannot be 'big'"),
        ({"choice": {"fidelity": "lofi"}}, {}, "cannot set 'fidelity'"),
    ],
)
def test_a_faulty_file_is_an_error(edited, entry, fields, message):
    with pytest.raises(tilec.Error, match=rf"edited\.json: error: .*{message}"):
        cycles(tuning=edited(entry, **fields))


def test_a_changed_chip_is_another_chip(tuned):
    with pytest.raises(tilec.Error, match="for wormhole, not wormhole with l1_bytes = 1048576"):
        cycles(tuning=tuned[1], target=tilec.chip("wormhole", l1_bytes=1 << 20))


@pytest.mark.parametrize(
    ("end", "more", "message"),
    [(200, {}, r"t\.json:\d+:\d+: error: .* not valid JSON"), (None, {"dest": "bf16"}, "was made with")],
)
def test_a_file_that_cannot_be_resumed_is_left_alone(tuned, tmp_path, end, more, message):
    (path := tmp_path / "t.json").write_text(text := tuned[1].read_text()[:end])
    with pytest.raises(tilec.Error, match=message):
        tilec.tune(lambda x: -x, tuning=path, **GIVEN | {"example_inputs": (X,)} | more)
    assert path.read_text() == text


def test_a_file_saved_by_other_tools_is_read(tuned, tmp_path):
    text = json.dumps(json.loads(tuned[1].read_text(), parse_int=float), indent="\t")
    (path := tmp_path / "t.json").write_text(text, "utf-16", newline="\r\n")
    assert read(path).launches == read(tuned[1]).launches
