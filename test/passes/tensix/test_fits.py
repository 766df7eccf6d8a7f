"""A trial lowering stops early, and yet sees all the memory that the whole pipeline declares."""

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
    def memories(module):
        return [
            sorted(each.result.name_hint for each in p.memories) for p in ops_in(module, tensix.ProgramOp)
        ]

    def spy(self, launch, before, has_room):
        return fits(self, launch, before, lambda module: tried.extend(memories(module)) or has_room(module))

    tried, fits = [], Target.fits_when_lowered
    monkeypatch.setattr(Target, "fits_when_lowered", spy)
    real = memories(tilec.compile(FUNCTIONS[name], example_inputs=normal((200, 40))).module)
    assert real and all(each in tried for each in real)
