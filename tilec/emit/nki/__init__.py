"""NKI source: one `kernel.py` in the API of NKI 0.6.0."""

from tilec.emit.nki.program import emit
