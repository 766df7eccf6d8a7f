"""The API for writing passes: xDSL's own `ModulePass` and `RewritePattern`, and what tilec adds to them.

tilec's passes, in the folders here, are written with these same names.
"""

from typing import TYPE_CHECKING

from tilec.support.lazy import lazy_exports

if TYPE_CHECKING:
    from xdsl.passes import ModulePass
    from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

    from tilec.analysis.liveness import liveness
    from tilec.analysis.speed import estimate
    from tilec.analysis.tensix.traffic import buffer_traffic
    from tilec.dialects.config import chip_of, options_of
    from tilec.dialects.tile import Index
    from tilec.ir.builder import Builder
    from tilec.ir.rewriting import apply_patterns, erase_unused, ops_in, replace
    from tilec.passes.pipeline import Pipeline
    from tilec.passes.tensix.utils.builder import KernelBuilder
    from tilec.support.diagnostics import remark, warn

__all__ = [
    "Builder",
    "Index",
    "KernelBuilder",
    "ModulePass",
    "PatternRewriter",
    "Pipeline",
    "RewritePattern",
    "apply_patterns",
    "buffer_traffic",
    "chip_of",
    "erase_unused",
    "estimate",
    "liveness",
    "op_type_rewrite_pattern",
    "ops_in",
    "options_of",
    "remark",
    "replace",
    "warn",
]

__getattr__ = lazy_exports(
    {
        "xdsl.passes": "ModulePass",
        "xdsl.pattern_rewriter": "PatternRewriter RewritePattern op_type_rewrite_pattern",
        "tilec.analysis.speed": "estimate",
        "tilec.analysis.liveness": "liveness",
        "tilec.analysis.tensix.traffic": "buffer_traffic",
        "tilec.support.diagnostics": "remark warn",
        "tilec.dialects.config": "chip_of options_of",
        "tilec.dialects.tile": "Index",
        "tilec.ir.builder": "Builder",
        "tilec.ir.rewriting": "apply_patterns erase_unused ops_in replace",
        "tilec.passes.pipeline": "Pipeline",
        "tilec.passes.tensix.utils.builder": "KernelBuilder",
    }
)
