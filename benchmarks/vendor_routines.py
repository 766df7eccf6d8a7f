"""Has ttnn build one compute kernel, and disassembles its math thread: vendor_routines.py KERNEL.cpp...

Each file gets a KERNEL.dDaA.s for a DST of D bits, with approximation off (A = 0) and on. `vector_costs.py` runs this
on a Python that has ttnn. Nothing needs to run, so a mock device will do.
"""

import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

cache = tempfile.TemporaryDirectory()
os.environ["TT_METAL_CACHE"] = cache.name

import ttnn  # noqa: E402 (it reads the variable)

objdump = Path(ttnn.__file__).parent / "runtime/sfpi/compiler/bin/riscv-tt-elf-objdump"
device, seen = ttnn.open_device(device_id=0), set()
tensor = ttnn.allocate_tensor_on_device(ttnn.Shape([32, 32]), ttnn.bfloat16, ttnn.TILE_LAYOUT, device)
core = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(0, 0))])
for name, bits, approximate in product(sys.argv[1:], (16, 32), (0, 1)):
    config = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=bits == 32, math_approx_mode=bool(approximate))
    kernel = ttnn.KernelDescriptor(
        kernel_source=name, core_ranges=core, defines=[("FAST", str(approximate))], config=config
    )
    ttnn.generic_op([tensor, tensor], ttnn.ProgramDescriptor(kernels=[kernel], semaphores=[], cbs=[]))
    (built,) = set(Path(cache.name).glob(f"*/kernels/{Path(name).stem}/*/trisc1/trisc1.elf")) - seen
    seen.add(built)
    with Path(name).with_suffix(f".d{bits}a{approximate}.s").open("w") as listing:
        subprocess.run([objdump, "-d", "--no-show-raw-insn", built], stdout=listing, check=True)
ttnn.close_device(device)
