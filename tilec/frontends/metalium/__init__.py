"""Metalium kernels that exist already: a ttnn script runs on a mock device, and its launches become IR.

1. `mock` runs the script, and describes its `launches`.
2. `build` compiles each kernel for the host, with the recorders that `adapt` puts into the vendor's headers.
3. `tracing` runs it once for each core.
4. `dataflow` and `compute` turn the events into `statements`, with the addresses resolved by `memory`.
5. `rolling` finds the loops again, `fitting` the numbers in them, and `importer` builds the IR.

What is true of one release of ttnn only is in `release` and `runtime/`.
"""
