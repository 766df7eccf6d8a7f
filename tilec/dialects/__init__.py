"""tilec's dialects: ops, types and their local verifiers."""

from tilec.dialects import exact_floats, packed_booleans

exact_floats.install()
packed_booleans.install()
