"""What each kernel does on each core, compressed: loops stay rolled, and cores that behave alike are one."""

from tilec.analysis.tensix.trace.nodes import (
    UNCOUNTED,
    Branch,
    CoreGroup,
    Loop,
    Steps,
    Trace,
    TraceEvent,
    is_undecided,
    nodes_in,
    project,
)
from tilec.analysis.tensix.trace.phases import summarize
from tilec.analysis.tensix.trace.slices import Demand
from tilec.analysis.tensix.trace.tracer import Tracer, UndecidedError
from tilec.ir.affine import AffineExpr, Number
