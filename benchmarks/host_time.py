"""The time that an emitted host takes for each launch, after its first call: host_time.py HOST.py...

Run it on a Python that has ttnn. A mock device will do, but leaves out sending the commands to a card.
"""

import runpy
import statistics
import sys
import timeit
from functools import partial

import ttnn

device, generic_op, launches = ttnn.open_device(device_id=0), ttnn.generic_op, []
print("| Host | Launches | µs of Python | µs with ttnn's own |\n|---|---|---|---|")
for path in sys.argv[1:]:
    host = runpy.run_path(path)
    call = partial(host["run"], device, *(spec.allocate(device) for spec in host["INPUTS"].values()))
    launches.clear()
    ttnn.generic_op = lambda *_: launches.append(None)
    call()
    times = []
    for launch in (lambda *_: None, generic_op):
        ttnn.generic_op = launch
        times.append(statistics.median(timeit.repeat(call, number=1, repeat=40)) / len(launches) * 1e6)
    print(f"| {path} | {len(launches)} | {times[0]:.1f} | {times[1]:.1f} |")
ttnn.close_device(device)
