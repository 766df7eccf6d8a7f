"""What `tilec check` says: each distinct fault, the kinds that are allowed, and what is left to a run."""

import json
from pathlib import Path

import pytest

import tilec

FAULTY = """func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %b = cb.buffer 2 x bf16
    tensix.kernel reader {
      cb.reserve_back %b, 1
      %back = cb.get_write_ptr %b
      noc.async_read %x[PAGE] -> %back, 2048
      BARRIER
      cb.push_back %b, 1
    }
  }
  func.return
}"""
THREE = FAULTY.replace("PAGE", "4").replace("BARRIER", "")
ONE = FAULTY.replace("PAGE", "3").replace("BARRIER", "noc.async_read_barrier")
GATHER = """func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      noc.local_store 1 -> %l1
      %page = noc.local_load %l1 width 1
      noc.async_read %x[%page] -> %l1, 2048
      noc.async_read_barrier
    }
  }
  func.return
}"""


def check(command, text, flags="", status=0):
    Path("k.mlir").write_text(text)
    outcome = command(f"tilec check k.mlir --json {flags}")
    assert outcome.status == status
    return json.loads(outcome.out)


def listed(report):
    return {(each["severity"], each["kind"], each["line"]) for each in report["diagnostics"]}


def test_each_distinct_fault_is_reported(command):
    faults = {("read-in-flight", 9), ("pages-left", 9), ("out-of-bounds", 7)}
    assert listed(check(command, THREE, status=1)) == {("error", *fault) for fault in faults}
    assert command("tilec check k.mlir").err.count(": error: ") == 3
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(THREE)
    assert raised.value.kind == "read-in-flight"
    assert len(raised.value.others) == 2


def test_allowing_one_kind_hides_no_other(command):
    report = check(command, THREE, "--allow read-in-flight --allow pages-left,out-of-bounds", status=1)
    assert ("error", "in-flight-at-exit", 7) in listed(report)
    assert sum(severity == "warning" for severity, *_ in listed(report)) == 3


def test_an_allowed_fault_is_a_warning_that_the_ir_keeps(command):
    report = check(command, ONE, "--allow pages-left")
    assert (report["proved"], report["allowed"], listed(report)) == (
        True,
        ["pages-left"],
        {("warning", "pages-left", 9)},
    )
    command("tilec lower k.mlir --allow pages-left -o low.mlir")
    assert "legal on wormhole, except as warned" in command("tilec check low.mlir --allow race").out
    assert "[pages-left]" in command("tilec run low.mlir --no-verify").err


def test_nothing_is_proved_behind_a_fault_that_stops_the_proof(command):
    report = check(command, ONE.replace("reserve_back %b, 1", "reserve_back %b, 3"), "--allow deadlock")
    assert (report["proved"], report["proved_free_of"]) == (False, [])


def test_an_unknown_kind_is_wrong_usage(command):
    Path("k.mlir").write_text(ONE)
    outcome = command("tilec check k.mlir --allow page-left")
    assert outcome.status == 2 and "did you mean 'pages-left'?" in outcome.err


def test_an_address_from_data_is_left_to_a_run(command):
    report = check(command, GATHER)
    assert (report["left_to_a_run"], listed(report)) == (["out-of-bounds"], {("warning", "out-of-bounds", 7)})
    assert "hangs" in report["proved_free_of"] and "accesses out of bounds" not in report["proved_free_of"]
