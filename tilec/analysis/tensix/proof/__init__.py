"""The proof that a Tensix program cannot hang or race, and keeps the rules of memory, the NoC and DST.

It needs no data, and holds for every schedule. Each part works on `trace`s, in which loops stay rolled:

- Safety. Most rules concern one kernel alone. Each is a small automaton (`kernels`, `memory`), which `flow` runs
  over the trace by abstract interpretation.
- Liveness. Whether every wait returns concerns all kernels. A buffer has one producer and one consumer, and
  semaphores are checked for races, so the kernels form a Kahn process network: all schedules end alike.
  `network` runs one schedule for each of the program's independent `systems`, and skips its `periods`.
- Races in L1. `race_check` runs the network again with the `accesses` to the memory under `contention`.
- Wraps, bounds, table entries and DRAM are in `analysis.tensix.addresses`.

Traces start coarse. When a fault may be an artefact of that, `refinement` asks for more exact ones, until the
fault is certain or gone (counterexample-guided abstraction refinement).
"""

from tilec.analysis.tensix.proof.program import prove
