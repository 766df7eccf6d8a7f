"""Random programs trace to what NumPy computes, and between them use every primitive."""

import pytest
from random_programs import check, random_program

import tilec
from tilec.dialects import tile


@pytest.mark.parametrize("dtypes", [("f32",), ("bf16", "f16", "f32"), ("i32",), ("i8", "ui8", "i16", "i32")])
def test_random_programs_equal_numpy(dtypes):
    for seed in range(40):
        check(random_program(seed, dtypes), "reference")


def test_random_programs_cover_the_primitives():
    seen = set()
    for seed in range(120):
        case = random_program(seed, ("f32", "bf16"), steps=8, max_elements=200)
        program = tilec.compile(case.function, "reference", example_inputs=case.inputs)
        seen |= {type(op) for op in program.module.walk()}
    elsewhere = {tile.TilizeOp, tile.UntilizeOp, tile.Conv2dOp, tile.MaskedMatmulOp, tile.AttentionOp}
    elsewhere |= {
        tile.RoundBf16Op,
        tile.RoundF16Op,
        tile.RoughGeluOp,
        tile.PatchesOp,
        tile.DecodeOp,
        tile.FloorOp,
        tile.FloorDivOp,
        tile.GatherOp,
        tile.ScatterOp,
    }
    assert {op for op in tile.Tile.operations if issubclass(op, tile.TensorOp)} - seen == elsewhere
