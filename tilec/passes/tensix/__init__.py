"""The Tensix back end: from launches over blocks to reader, compute and writer kernels.

A launch first becomes one sequential kernel, whose blocks are given circular buffers. One pass
then splits that kernel by engine, and the rest finish each engine's code.
"""
