"""tilec's dialects: ops, types and their local verifiers."""
