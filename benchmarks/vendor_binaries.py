"""Has ttnn build emitted programs, and records the sizes of their binaries: vendor_binaries.py KERNEL.cpp...

Each file stands for the program that it is part of, and gets a KERNEL.json with the bytes of code and data for each
processor. `code_size.py` runs this on a Python that has ttnn. Nothing needs to run, so a mock device will do.
"""

import json
import os
import runpy
import struct
import sys
import tempfile
from pathlib import Path

cache = tempfile.TemporaryDirectory()
os.environ["TT_METAL_CACHE"] = cache.name

import ttnn  # noqa: E402 (it reads the variable)

device, launch, seen = ttnn.open_device(device_id=0), ttnn.generic_op, set()


def loaded_bytes(path):
    """The sum of an ELF file's loadable segments."""
    elf = path.read_bytes()
    (table,), (stride, count) = struct.unpack_from("<I", elf, 28), struct.unpack_from("<HH", elf, 42)
    segments = (struct.unpack_from("<5I", elf, table + n * stride) for n in range(count))
    return sum(size for kind, *_, size in segments if kind == 1)


def measured_launch(tensors, descriptor):
    if wanted not in [Path(kernel.kernel_source) for kernel in descriptor.kernels]:
        return
    try:
        launch(tensors, descriptor)
    except RuntimeError as error:  # A program that is too large has been built by then.
        if "too large for kernel config buffer" not in str(error) and "overflows region" not in str(error):
            raise
    built = {path for path in Path(cache.name).glob("*/kernels/*/*/*/*.elf") if ".xip" not in path.suffixes}
    if new := built - seen:
        wanted.with_suffix(".json").write_text(json.dumps({path.stem: loaded_bytes(path) for path in new}))
        seen.update(new)


ttnn.generic_op = measured_launch
for wanted in (Path(name).resolve() for name in sys.argv[1:]):
    host = runpy.run_path(str(wanted.parent / "host.py"))
    host["run"](device, *(spec.allocate(device) for spec in host["INPUTS"].values()))
ttnn.close_device(device)
