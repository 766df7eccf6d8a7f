"""Made-up targets that stop at the block level, where the `reference` target can run the tiler's output."""

from tilec.api.accuracy import compare
from tilec.api.program import Program
from tilec.dialects.tile.arrays import dtype_of
from tilec.frontends.sources import load_source, new_context
from tilec.hardware.chip import REFERENCE
from tilec.passes import tile as tile_passes
from tilec.passes.configure import Configure
from tilec.passes.pipeline import make_passes, run_passes
from tilec.passes.tile.target import BlockLimits, BlockTarget
from tilec.support.backend import backend_of
from tilec.support.options import Options, read_options

ALL_TYPES = ("f32", "bf16", "f16", "i32", "i8")
LIMITS = {
    "paged": BlockLimits(
        ("bf16", "f32"), 1 << 17, 32, grid=(2, 2), overhang=True, paged=True, reads_flags=True
    ),
    "flat": BlockLimits(ALL_TYPES, 1 << 20, max_block=(16, 24), max_matmul=(16, 12, 8)),
}


def use_limits(monkeypatch, name):
    """Let the `reference` chip have a back end with these limits."""

    class Target(BlockTarget):
        limits = LIMITS[name]

    monkeypatch.setattr(backend_of(REFERENCE), "block_target", Target)


def to_blocks(source, example_inputs=None, **options):
    context, given = new_context(), read_options(options)
    module = load_source(context, source, Options(**given), example_inputs)
    original = module.clone()
    run_passes([Configure(REFERENCE, given), *make_passes(tile_passes.LOWERING)], context, module)
    return Program(module, REFERENCE, Options(**given), original, ())


def assert_equals_source(program, *inputs):
    result = program.run(*inputs)
    types = program.reference.function.function_type.outputs
    assert [output.dtype for output in result.outputs] == [dtype_of(type.element_type) for type in types]
    comparison = compare(program, inputs, result.outputs)
    assert comparison.ok, comparison
    return result
