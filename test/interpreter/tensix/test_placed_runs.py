"""Tensors in L1 and in shards, either NoC and transaction ids, as the interpreter runs them."""

import re
from pathlib import Path

import pytest

import tilec

TESTS = Path(__file__).parents[2]
PROVED = {
    case.split("\nfunc.func")[0].rpartition("// ")[2]: case
    for name in ("placement", "routes")
    for case in (TESTS / f"passes/tensix/prove/{name}.mlir").read_text().split("// -----")
}


@pytest.mark.parametrize("text", PROVED.values(), ids=PROVED)
def test_a_run_finds_what_the_proof_does(text):
    def run(seed):
        program = tilec.compile(text, verify=False, schedule_seed=seed)
        program.run(*program.random_inputs())

    fault = re.search(r"\[([\w-]+)\]}}", text)
    is_unknown = re.search(r"tensix.untraced|noc.local_opaque", text)
    for seed in (None, 1):
        if not fault and not is_unknown:
            run(seed)
            continue
        with pytest.raises(tilec.Error, match="cannot be run" if is_unknown else re.escape(f"[{fault[1]}]")):
            run(seed)
