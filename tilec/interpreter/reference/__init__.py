"""The oracle: `tile` evaluated with plain NumPy. It shares no arithmetic with the machines."""

from tilec.interpreter.reference.machine import Machine

__all__ = ["Machine"]
