"""The parts of `tile-to-blocks`.

A launch is built on demand: it asks for one window of the value that it stores, and each op answers by
asking its operands for the windows that it needs, until the request reaches DRAM and becomes a load.
"""
