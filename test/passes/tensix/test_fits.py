"""A trial lowering stops early, and yet counts all the memory that the whole pipeline declares."""

from collections import Counter

import numpy as np
import pytest
from oracles import normal

import tilec
from tilec.dialects import tensix
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.target import Target

FUNCTIONS = {
    "plain": lambda x: np.exp(x @ x.T),
    "ragged reduction": lambda x: x.max(axis=1),
    "iota": lambda x: np.tril(x),
    "lookups": lambda x: tilec.attention(x, x, x, mask=lambda q, k: k <= q),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_trial_has_the_buffers_of_the_real_program(name, monkeypatch):
    def sizes(module):
        return [Counter(each.size for each in p.memories) for p in ops_in(module, tensix.ProgramOp)]

    def spy(self, launch, before, has_room):
        return fits(self, launch, before, lambda module: (has_room(module), tried.extend(sizes(module)))[0])

    tried, fits = [], Target.fits_when_lowered
    monkeypatch.setattr(Target, "fits_when_lowered", spy)
    (real,) = sizes(tilec.compile(FUNCTIONS[name], example_inputs=normal((200, 40))).module)
    assert real <= tried[-1] and (tried[-1] - real).total() <= 1
