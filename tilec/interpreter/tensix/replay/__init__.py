"""The fast way to run a proved launch: execute its kernels once with no data, and replay what they did.

The `recorder` stands in for the datapath. Its memories hold `cells`, which say where each byte came from, so
transfers leave no trace but in the operands of the compute ops. Those calls form a `graph`. `batches` joins the
calls of one function, from any core and any iteration, and a `recording` makes each batch as one call, on
operands that a `gather` collects.

The functions are those of the plain way, so the bits and the shadows are the same.
"""

from tilec.interpreter.tensix.replay.cells import UnrecordableError
from tilec.interpreter.tensix.replay.recorder import Recorder
from tilec.interpreter.tensix.replay.recording import Recording

__all__ = ["Recorder", "Recording", "UnrecordableError"]
