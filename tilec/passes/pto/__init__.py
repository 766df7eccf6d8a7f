"""From blocks to PTO kernels, and from hand-written kernels to legal ones."""
