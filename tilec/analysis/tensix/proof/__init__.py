"""The proof that a Tensix program cannot hang, and keeps the rules of buffers, the NoC and DST.

It needs no data, and holds for every schedule. It has two halves, which both work on `trace`s:

- Most rules concern one kernel alone. Each is a small automaton, which `flow` runs over a loop until its
  state comes round again (`kernels`, `memory`).
- Whether every wait returns concerns all kernels. Buffers have one producer and one consumer, and semaphores
  are checked for races, so one schedule decides it for all. `network` runs that one and skips its periods,
  for each of the `systems` that the program falls into.

Both start coarse. If a rule may be broken, `precision` sharpens the traces until it is or it is not.
"""

from tilec.analysis.tensix.proof.program import prove
