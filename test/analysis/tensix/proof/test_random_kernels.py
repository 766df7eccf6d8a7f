"""Random loops, branches and index arithmetic: the proof, which summarises them, against a plain run."""

import os
import random
from collections import Counter

import numpy as np
import pytest
from tensix_programs import only_launch

import tilec
from tilec.analysis.tensix.traffic import buffer_traffic

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "20")))
COMBINING = ("addi", "addi", "muli", "minui", "maxui", "andi", "ori", "xori")
BY_CONSTANT = ("addi", "muli", "divui", "remui", "remui", "ceildivui", "minui", "andi", "shrui")


class Kernel:
    """Statements come from `leaf`, which is given this writer."""

    def __init__(self, seed, leaf):
        self.rng, self.leaf, self.count = random.Random(seed), leaf, 0
        arguments = [self.rng.randrange(12) for _ in range(3)]
        self.lines, self.values = [f'%core = tensix.runtime_arg "core" = {arguments}'], ["%core"]
        self.block(0)

    def let(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def constant(self, *choices):
        return self.let(f"arith.constant {self.rng.choice(choices)} : index")

    def apply(self, op, lhs, rhs):
        return self.let(f"arith.{op} {lhs}, {rhs} : index")

    def number(self, depth=2):
        roll = self.rng.random()
        if not depth or roll < 0.25:
            return self.rng.choice(self.values[-3:])
        if roll < 0.7:
            return self.apply(
                self.rng.choice(BY_CONSTANT), self.number(depth - 1), self.constant(1, 2, 3, 4, 7)
            )
        if roll < 0.8:
            total = self.constant(5, 9, 20)
            return self.apply("subi", total, self.apply("minui", total, self.number(depth - 1)))
        if roll < 0.9:
            return self.apply(self.rng.choice(COMBINING), self.number(depth - 1), self.number(depth - 1))
        return self.let(
            f"arith.select {self.condition(depth - 1)}, {self.number(0)}, {self.constant(0, 2)} : index"
        )

    def below(self, *limits):
        return self.apply(self.rng.choice(("remui", "minui")), self.number(), self.constant(*limits))

    def condition(self, depth=2):
        predicate = self.rng.choice(("eq", "ne", "ult", "ule", "ugt", "uge"))
        return self.let(
            f"arith.cmpi {predicate}, {self.number(depth)}, {self.constant(0, 1, 2, 5, 11)} : index"
        )

    def block(self, depth):
        for _ in range(self.rng.randint(1, 3)):
            roll = self.rng.random()
            if depth == 3 or roll < 0.25 * (depth + (depth > 0)):
                self.leaf(self)
            elif roll < 0.8:
                self.loop(depth)
            else:
                self.lines.append(f"scf.if {self.condition()} {{")
                outer = list(self.values)
                self.block(depth + 1)
                self.values = outer
                self.lines.append("} else {")
                self.leaf(self)
                self.lines.append("}")

    def loop(self, depth):
        outer, index, carried = list(self.values), f"%i{self.count}", f"%carried{self.count}"
        stop = self.below(5, 9) if self.rng.random() < 0.3 else self.constant(2, 4, 9, 14 if depth else 31)
        header = f"scf.for {index} = {self.constant(0, 0, 1)} to {stop} step {self.constant(1, 1, 2)}"
        if self.rng.random() < 0.7:
            self.lines.append(header + " {")
            self.values.append(index)
            self.block(depth + 1)
        else:
            outer.append(self.let(f"{header} iter_args({carried} = {self.number(0)}) -> (index) {{"))
            self.values += [index, carried]
            self.block(depth + 1)
            update = self.apply(self.rng.choice(("addi", "xori")), carried, self.constant(1, 3))
            self.lines.append(f"scf.yield {update} : index")
        self.lines.append("}")
        self.values = outer

    def source(self, declarations, ending=""):
        body = "\n".join(self.lines)
        return f"""func.func @main(%x: tensor<1x1024xf32>) {{
          tensix.program on [0, 0:3] {{
            {declarations}
            tensix.kernel reader {{\n{body}\n{ending}\n}}
          }}
          func.return
        }}"""


def test_summaries_count_what_a_run_counts():
    def leaf(kernel):
        pages = kernel.below(3, 5)
        kernel.lines += [
            f"cb.{op} %b, {pages}" for op in ("reserve_back", "push_back", "wait_front", "pop_front")
        ]
        kernel.lines.append(f"noc.async_read %x[0] -> %l1, 32 count {pages} page_step 0 stride 32")
        kernel.lines.append("noc.async_read_barrier")

    for seed in SEEDS:
        source = Kernel(seed, leaf).source("%b = cb.buffer 65535 x bf16 page_bytes 16\n%l1 = cb.scratch 256")
        program = tilec.compile(source, verify=False)
        (by_core,) = buffer_traffic(only_launch(program)).values()
        pages = program.run(np.zeros((1, 1024), np.float32)).stats.dram_read_bytes // 32
        assert sum(traffic.pushed for traffic in by_core.values()) == pages, source


def fault_of(action, *arguments):
    try:
        action(*arguments)
    except tilec.Error as error:
        return error.kind
    return None


def test_transfers_get_the_verdict_of_a_run():
    def leaf(kernel):
        rng = kernel.rng
        at = kernel.apply("muli", kernel.below(4, 8, 16), kernel.constant(*[64] * 8, 16))
        runs = rng.choice(("", "", "count 2 {}stride 32", f"count {kernel.below(3)} {{}}stride 256"))
        size = rng.choice((16, 32))
        read = f"noc.async_read %x[0] -> %l1 + {at}, {size} {runs.format('page_step 0 ')}"
        fill = f"noc.local_fill 0 -> %l1 + {at}, {size} {runs.format('target_')}"
        write = f"noc.async_write_l1 %l1 + {at} -> %far on [0, %column], {size}"
        kernel.lines += rng.sample((read, fill, write, "noc.async_read_barrier"), rng.randint(1, 2))
        kernel.lines += ["noc.async_full_barrier"] * (rng.random() < 0.6)

    verdicts = Counter()
    for seed in SEEDS:
        kernel = Kernel(seed, leaf)
        kernel.lines.insert(0, "%column = tensix.core_column")
        source = kernel.source(
            "%l1 = cb.scratch 1216\n%far = cb.scratch 32", "noc.async_full_barrier" * (seed % 4 > 0)
        )
        proved = fault_of(tilec.compile, source)
        ran = fault_of(tilec.compile(source, verify=False).run, np.zeros((1, 1024), np.float32))
        # Of several faults, each may name another first.
        assert bool(proved) == bool(ran) and proved != "unproved", source
        verdicts[proved] += 1
    print(dict(verdicts))
    assert len(SEEDS) / 5 < verdicts[None] < len(SEEDS) * 4 / 5


class SignedKernel(Kernel):
    """Its numbers may go below zero or past 32 bits, and are compared either way."""

    def number(self, depth=2):
        roll = self.rng.random()
        if depth and roll < 0.12:
            return self.apply("subi", self.number(depth - 1), self.constant(1, 2, 5))
        if depth and roll < 0.15:
            return self.apply("muli", self.number(depth - 1), self.constant(1 << 28, 0x7FFFFFFF))
        if depth and roll < 0.3:
            return self.apply(
                self.rng.choice(("maxsi", "maxsi", "minsi")), self.number(depth), self.constant(0, 3)
            )
        return super().number(depth)

    def condition(self, depth=2):
        if self.rng.random() < 0.5:
            return super().condition(depth)
        predicate = self.rng.choice(("slt", "sge"))
        return self.let(f"arith.cmpi {predicate}, {self.number(depth)}, {self.constant(0, 2, 5)} : index")


def kinds_of(action, *arguments):
    try:
        action(*arguments)
    except tilec.Error as error:
        return [each.kind for each in (error, *error.others)]
    return []


@pytest.mark.filterwarnings("error::tilec.support.diagnostics.CompilerWarning")
def test_wraps_and_pages_get_the_verdict_of_a_run():
    def leaf(kernel):
        page = kernel.below(64, 64, 64, 66) if kernel.rng.random() < 0.9 else kernel.number()
        kernel.lines += [f"noc.async_read %x[{page}] -> %l1, 32", "noc.async_read_barrier"]

    verdicts = Counter()
    for seed in range(2 * len(SEEDS)):
        source = SignedKernel(seed, leaf).source("%l1 = cb.scratch 32").replace("1x1024", "64x8")
        proved = kinds_of(tilec.compile, source)
        ran = kinds_of(tilec.compile(source, verify=False).run, np.zeros((64, 8), np.float32))
        assert set(ran) <= set(proved) and bool(ran) == bool(proved), f"{seed} {proved} {ran}\n{source}"
        verdicts.update(ran or [None])
    print(dict(verdicts))
    assert min(verdicts[None], verdicts["integer-wrap"]) > len(SEEDS) / 5
