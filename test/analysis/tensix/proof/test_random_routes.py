"""Random transfers among shards and their aliases, by every route: the proof against runs."""

import os
import random
import warnings

import numpy as np

import tilec

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "25")))
SHARDED = "tensor<8x16xf32, #tile.placed<l1, height [4, 16] on [0, 0:2]>>"
FRAME = f"""func.func @main(%x: {SHARDED}, %d: tensor<4x16xf32>) {{
  tensix.program on [0, 0:2] {{
    %queue = cb.buffer 2 x f32 page_bytes 64 over %x offset 128
    %shard = cb.scratch 256 over %x
    %alias = cb.scratch 128 shares %queue
    %l1 = cb.scratch 128
    %s = noc.semaphore
    %t = noc.semaphore
    KERNELS
  }}
  func.return
}}"""
KERNELS = (("reader", 0), ("writer", 0), ("reader", 1))


def access(rng, column, pointers):
    """An access, and often a barrier that may or may not be the right one."""

    def place():
        name, pages = rng.choice([("%shard", 4), ("%alias", 2), ("%l1", 2), ("%l1", 2), *pointers])
        return f"{name} + {64 * rng.randrange(pages)}"

    def route(*choices):
        return rng.choice(["", "", " noc 0", " noc 1"]) + rng.choice(["", "", *choices])

    ids, core = (" transaction 0", " transaction %id"), f"on [0, {rng.choice([column, 1 - column])}]"
    page, way = rng.choice([f"%d[{rng.randrange(4)}]"] * 5 + [f"%x[{rng.randrange(8)}]"]), route(*ids)
    sent = rng.choice([way, way, route(" posted")])
    line, barrier, way = rng.choice(
        [
            (f"noc.local_fill 1 -> {place()}, 64", None, ""),
            (f"noc.async_read {page} -> {place()}, 64", "read_barrier", way),
            (f"noc.async_read_l1 {place()} {core} -> {place()}, 64", "read_barrier", way),
            (
                f"noc.async_write {place()} -> {page}, 64",
                rng.choice(["writes_flushed", "write_barrier"]),
                sent,
            ),
            (f"noc.async_write_l1 {place()} -> {place()} {core}, 64", "write_barrier", sent),
        ]
    )
    other = rng.choice([way, way, way, route(*ids)])
    barrier = "writes_flushed" if "posted" in other else barrier
    return [line + way, *[f"noc.async_{barrier}{other}"] * (bool(barrier) and rng.random() < 0.8)]


def source(seed):
    rng = random.Random(seed)
    bodies = [[], [], []]

    def some(at, *pointers):
        bodies[at] += access(rng, KERNELS[at][1], pointers) if rng.random() < 0.4 else []

    for step in range(rng.randint(1, 3)):
        match rng.randrange(3):
            case 0:
                bodies[0] += ["cb.reserve_back %queue, 1", f"%b{step} = cb.get_write_ptr %queue"]
                some(0, (f"%b{step}", 1))
                bodies[0].append("cb.push_back %queue, 1")
                bodies[1] += ["cb.wait_front %queue, 1", f"%f{step} = cb.get_read_ptr %queue"]
                some(1, (f"%f{step}", 1))
                bodies[1].append("cb.pop_front %queue, 1")
            case 1:
                for at, name in ((0, "%s"), (2, "%t")):
                    some(at)
                    kind, noc = rng.choice(["inc", "write"]), rng.choice(["", " noc 1"])
                    bodies[at].append(f"noc.semaphore_{kind} {name} on [0, {1 - KERNELS[at][1]}], 1{noc}")
                    bodies[2 - at].append(f"noc.semaphore_down {name}, 1")
            case 2:
                some(rng.randrange(3))
    constants = [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2)]
    loop = [f"%n = arith.constant {rng.choice([1, 2, 9])} : index", "scf.for %i = %c0 to %n step %c1 {"]
    ending = ["}", "noc.async_full_barrier noc 0", "noc.async_full_barrier noc 1", "}"]
    kernels = (
        [
            f"tensix.kernel {engine} on [0, {column}] {{",
            *constants,
            *loop,
            "%id = arith.remui %i, %c2 : index",
            *body,
            *ending,
        ]
        for (engine, column), body in zip(KERNELS, bodies, strict=True)
    )
    return FRAME.replace("KERNELS", "\n".join(line for kernel in kernels for line in kernel))


def fault_of(function):
    """Its kind, or "warned" if the proof leaves something to a run."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            function()
        except tilec.Error as error:
            assert error.kind, error
            return error.kind
    return "warned" if caught else None


def test_the_proof_passes_just_the_programs_that_run():
    verdicts, inputs = set(), (np.ones((8, 16), np.float32), np.ones((4, 16), np.float32))
    for seed in SEEDS:
        text = source(seed)
        proved = fault_of(lambda text=text: tilec.compile(text))
        ran = fault_of(lambda text=text: tilec.compile(text, verify=False).run(*inputs))
        assert proved == "warned" or bool(proved) == bool(ran), f"{seed} {proved} {ran}\n{text}"
        verdicts.add(proved)
    assert None in verdicts and len(verdicts) > 2
