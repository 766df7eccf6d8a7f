"""tilec's dialects: ops, types and their local verifiers."""

from tilec.dialects import dense_constants

dense_constants.install()
