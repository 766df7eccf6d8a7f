"""Facts about whole Tensix programs: what each op does, whether the program is legal, and its cycles."""

from tilec.support.lazy import lazy_exports

__getattr__ = lazy_exports({"tilec.analysis.tensix.cycles.program": "estimate"})
