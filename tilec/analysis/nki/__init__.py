"""Whole-kernel facts about NeuronCore programs: iterations, legality, live memory and cycles."""
