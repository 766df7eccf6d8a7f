"""tilec beside other code: in copies, in other processes, and with xDSL left as it was."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from oracles import normal

import tilec

A, B = normal((40, 64), (64, 64))


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "target", [tilec.chip("blackhole", grid=(2, 2)), "pto", "trn2", "reference"], ids=str
)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_program_is_copied_before_and_after_a_run(target, duplicate):
    program = tilec.compile(lambda a, b: (a @ b) @ b + B[0], target, example_inputs=(A, B), order="z")
    before, result = duplicate(program), program.run(A, B)
    np.testing.assert_allclose(result.outputs[0], A @ B @ B + B[0], atol=0.5)
    assert duplicate(result).raw == result.raw
    for other in (before, duplicate(program)):
        assert (str(other), other.chip, other.options) == (str(program), program.chip, program.options)
        assert list(map(str, other.remarks)) == list(map(str, program.remarks))
        assert other.run(A, B).raw == result.raw
        np.testing.assert_array_equal(other.reference(A, B), program.reference(A, B))


def test_an_error_is_pickled_whole():
    with pytest.raises(tilec.Error) as raised:
        tilec.compile("func.func @main() {\n  tile.nothing\n}")
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_solves_layouts_after_its_parent_has():
    code = """
import multiprocessing, numpy as np, tilec

def total(size):
    x = np.ones((size, 64), np.float32)
    return tilec.compile(lambda x: np.exp(x @ x.T - 64) @ x, "trn2", example_inputs=(x,))(x).sum()

total(64)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(total, [96]).get(60))
"""
    assert float(python(code)) == 96 * 96 * 64


def test_xdsl_is_left_as_it_was():
    code = """
import importlib, pkgutil, sys
import xdsl.dialects.arith, xdsl.dialects.linalg, xdsl.dialects.scf, xdsl.parser, xdsl.xdsl_opt_main

def members(owner):
    for name, value in list(vars(owner).items()):
        yield (owner, name), value
        if isinstance(value, type) and value.__qualname__.endswith(name) and value is not owner:
            if value.__module__ == getattr(owner, "__module__", owner.__name__):
                yield from members(value)

modules = [module for name, module in sys.modules.items() if name.startswith("xdsl")]
before = {key: value for module in modules for key, value in members(module)}
import tilec
for module in pkgutil.walk_packages(tilec.__path__, "tilec."):
    if not module.name.startswith(("tilec.frontends.torch", "tilec.api.dynamo")):  # They need torch.
        importlib.import_module(module.name)
print(len(before), *(key for key, value in before.items() if vars(key[0])[key[1]] is not value))
"""
    watched, *replaced = python(code).split()
    assert int(watched) > 1000 and not replaced
