"""Whole-kernel facts about NeuronCore programs: iterations, legality, live memory and cycles."""

from tilec.support.lazy import lazy_exports

__getattr__ = lazy_exports({"tilec.analysis.nki.report": "estimate"})
