"""`tilec` and `tilec-opt`: thin layers over the Python API."""
