"""A simulated NeuronCore."""

from tilec.interpreter.nki.machine import Machine
