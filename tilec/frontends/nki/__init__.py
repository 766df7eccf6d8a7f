"""Existing NKI kernels. The file is executed against a package that records each instruction, as NKI's tracer does."""

from tilec.frontends.nki.importer import import_kernel
