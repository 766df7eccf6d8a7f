"""The vendor's own kernels: they import, are proved, compute what NumPy does, and are refused once broken."""

import os
import random
import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from capture.stored import with_source
from ml_dtypes import bfloat16

import tilec
from tilec.dialects import cb, noc, tensix
from tilec.frontends.metalium.importer import import_launches
from tilec.hardware.tensix import WORMHOLE
from tilec.ir.locations import with_aliases
from tilec.ir.rewriting import ops_in
from tilec.ir.text import text_of
from tilec.support.diagnostics import position_of


def captured(launch, **options):
    return with_aliases(text_of(import_launches([launch], WORMHOLE, **options), locations=True))


def softmax(x):
    """With the fast exp that ttnn's asks for: Schraudolph's, which is straight between powers of two."""
    whole, fraction = np.divmod((x - x.max(-1, keepdims=True)) / np.log(2) - 0.0437, 1)
    powers = 2**whole * (1 + fraction)
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("op", "function", "bound"),
    [
        ("add", np.add, 2**-7),
        ("matmul", np.matmul, 2**-6),
        ("softmax", softmax, 2**-5),
        ("to_memory_config", np.copy, 0),
        ("reshape", lambda x: x.reshape(64, 32), 0),
    ],
)
def test_an_op_is_proved_and_computes_what_numpy_does(launches, op, function, bound):
    program, generator = tilec.compile(captured(launches[op])), np.random.default_rng(0)
    inputs = [generator.normal(size=it.type.get_shape()).astype(bfloat16) for it in program.function.args]
    expected = function(*(each.astype(np.float32) for each in inputs))
    output = program(*inputs).astype(np.float32).reshape(expected.shape)
    assert np.abs(output - expected).max() <= bound * np.abs(expected).max()


def test_cores_with_unequal_shares_have_one_kernel_with_a_loop(launches):
    module = tilec.compile(captured(launches["add"])).module
    assert [len(kernel.cores) for kernel in ops_in(module, tensix.KernelOp)] == [2, 2, 2]
    assert len(ops_in(module, noc.AsyncReadOp)) == 2
    assert [op.value for op in ops_in(module, tensix.RuntimeArgOp) if op.label == "times"] == [[5, 4]] * 3


def test_the_order_in_which_the_host_names_cores_does_not_matter(launches):
    launch = launches["add"]
    backwards = {kernel: dict(reversed(cores.items())) for kernel, cores in launch.kernels.items()}
    assert captured(replace(launch, kernels=backwards)) == captured(launch)


def test_indices_from_a_tensor_are_unproved_at_their_line(launches):
    with pytest.raises(tilec.Error, match="depends on tensor data") as raised:
        tilec.compile(captured(launches["embedding"]))
    assert raised.value.kind == "unproved"
    assert "embedding" in raised.value.position.file and raised.value.position.text


SYNCHRONISING = (
    cb.QueueOp,
    noc.SemaphoreValueOp,
    noc.SemaphoreCopyOp,
    noc.AsyncReadBarrierOp,
    noc.AsyncWriteBarrierOp,
)
CALL = re.compile(r"\b(reserve_back|push_back|wait_front|pop_front|wait|up|set|set_multicast|\w+_barrier)\(")


def mutants(launch):
    """Each call that synchronises, deleted; and each that counts, with one more. Reserving too much may be legal."""
    module = tilec.compile(captured(launch)).module
    places = {position_of(op) for op in module.walk() if isinstance(op, SYNCHRONISING)}
    for at in sorted(at for at in places if CALL.search(at.text) and at.text.endswith(";")):
        kernels = [kernel for kernel in launch.kernels if kernel.source == at.file]
        yield from [(kernels, at, ";")] if kernels else ()
        if kernels and re.search(r"(push_back|_front|wait|up)\(", at.text):
            yield kernels, at, re.sub(r"\);$", " + 1);", at.text)


def verdict(launch, kernels, at, line, folder):
    """The diagnostics of a launch with one line changed."""
    lines = Path(at.file).read_text().split("\n")
    (source := folder / Path(at.file).name).write_text(
        "\n".join([*lines[: at.line - 1], line, *lines[at.line :]])
    )
    for kernel in kernels:
        launch = with_source(launch, kernel, source)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            tilec.compile(captured(launch))
        except tilec.Error as error:
            return [error]
    return [each.message.note for each in warned]


REDUNDANT = {
    (
        "reader_bmm_tile_layout_in1_sender_writer_padding_metal2.cpp",
        839,
        ";",
    ),  # Each write has had its barrier.
    ("softmax.cpp", 75, ";"),  # The reduction after it waits for the same tiles.
}


@pytest.mark.parametrize("op", ["add", "matmul", "softmax"])
def test_a_broken_call_is_reported_at_a_line_of_a_kernel(launches, op, tmp_path):
    candidates = list(mutants(launches[op]))
    random.Random(0).shuffle(candidates)
    for kernels, at, line in candidates[: int(os.environ.get("TILEC_MUTANTS", 2))]:
        found = verdict(launches[op], kernels, at, line, tmp_path)
        print(name := Path(at.file).name, at.line, line.strip(), *(it.kind for it in found))
        assert bool(found) != ((name, at.line, line) in REDUNDANT)
        assert all(it.kind not in (None, "unproved") and it.position.file.endswith("pp") for it in found)
