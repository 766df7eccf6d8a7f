"""A simulator for lowered PTO kernels."""

from tilec.interpreter.pto.machine import AscendMachine, Machine
