"""Pages through each buffer."""

from tensix_programs import compile_op, only_launch, spell

import tilec
from tilec.analysis.tensix.traffic import buffer_traffic


def test_each_core_has_its_own_share():
    program = compile_op(
        "tilize %a", [spell((32 * 7, 64))], spell((32 * 7, 64), layout="tiled"), grid=(1, 4), opt=0
    )
    for by_core in buffer_traffic(only_launch(program)).values():
        assert all(pushed == popped for pushed, popped in by_core.values())
        assert sum(traffic.pushed for traffic in by_core.values()) == 7 * 2
        assert len(set(by_core.values())) > 1


def test_loops_are_multiplied_out_and_data_gives_none():
    source = """func.func @main(%table: tensor<8xi32>) {
      tensix.program {
        %known = cb.buffer 4 x bf16
        %unknown = cb.buffer 1 x i32 page_bytes 32
        tensix.kernel reader {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %many = arith.constant 1000000000 : index
          scf.for %i = %c0 to %many step %c1 { cb.push_back %known, 4 }
          %n = cb.read_entry %unknown, %table[0]
          scf.for %i = %c0 to %n step %c1 { cb.pop_front %unknown, 1 }
        }
      }
      func.return
    }"""
    known, unknown = buffer_traffic(only_launch(tilec.compile(source, verify=False))).values()
    assert (known, unknown) == ({(0, 0): (4_000_000_000, 0)}, {(0, 0): (0, None)})
