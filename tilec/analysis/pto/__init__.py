"""What a PTO program executes, found without data."""

from tilec.support.lazy import lazy_exports

__getattr__ = lazy_exports({"tilec.analysis.pto.dry_run": "estimate"})
