"""Whole-program facts about IR."""
