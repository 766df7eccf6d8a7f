"""Chooses the schedule of a matmul for the shared tiler, before any Tensix pass runs."""
