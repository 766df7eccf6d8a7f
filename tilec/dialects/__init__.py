"""tilec's dialects: ops, types and their local verifiers."""

from tilec.dialects import exact_floats

exact_floats.install()
