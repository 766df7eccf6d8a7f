"""A stand-in for AWS's `nki` package, so that tests can execute emitted kernels with NumPy.

It binds the signatures that NKI 0.6.0 documents and enforces the documented rules one call at a time.
It imports nothing from tilec, so a mistake in the emitter or the interpreter is not repeated here.
"""

import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nki import language


@dataclasses.dataclass
class jit:
    function: object
    cores: int = 1

    def __getitem__(self, cores):
        return jit(self.function, cores)


def simulate(kernel):
    def run(*arrays):
        inputs = [language.NkiTensor(np.array(array, ndmin=1, order="C"), language.hbm) for array in arrays]
        for tensor in inputs:
            tensor.data.flags.writeable = False
        shared, barrier = {}, threading.Barrier(kernel.cores, timeout=60)

        def on_core(core):
            vars(language.this).update(core=core, barrier=barrier, shared=shared, allocated=0)
            with np.errstate(all="ignore"):
                return kernel.function(*inputs)

        with ThreadPoolExecutor(kernel.cores) as threads:
            returned, *_ = threads.map(on_core, range(kernel.cores))
        results = returned if isinstance(returned, tuple) else (returned,)
        language.require(all(each.buffer is language.shared_hbm for each in results), "return shared_hbm")
        language.require(len(set(map(id, results))) == len(results), "return each tensor once")
        arrays = tuple(each.data for each in results)
        return arrays if isinstance(returned, tuple) else arrays[0]

    return run
