"""Lowering from blocks to Trainium's NeuronCore."""
