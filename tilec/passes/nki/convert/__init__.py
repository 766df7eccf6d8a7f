"""Instruction selection: from partition-first blocks to `nki` instructions on tiles."""
