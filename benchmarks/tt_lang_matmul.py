"""The other side of `interpreter_speed.py`: the same matmul for Tenstorrent's tt-lang-sim.

It runs under `tt-lang-sim`, in that package's own environment. Each line of standard input gives
`size block grid`; the answer is the CPU seconds of one run, with the tensors already on the device.
"""

import sys
import time

import torch
import ttl
import ttnn

TILE = 32


def matmul_for(size, block, grid):
    tiles, blocks = block // TILE, size // block
    each = blocks // grid

    @ttl.operation(grid=(grid, grid))
    def matmul(a, b, c):
        lefts, rights, results = (
            ttl.make_dataflow_buffer_like(tensor, shape=(tiles, tiles), block_count=2) for tensor in (a, b, c)
        )

        @ttl.datamovement()
        def read():
            x, y = ttl.node(dims=2)
            for i in range(y * each * tiles, (y + 1) * each * tiles, tiles):
                for j in range(x * each * tiles, (x + 1) * each * tiles, tiles):
                    for k in range(0, blocks * tiles, tiles):
                        with lefts.reserve() as left, rights.reserve() as right:
                            first = ttl.copy(a[i : i + tiles, k : k + tiles], left)
                            second = ttl.copy(b[k : k + tiles, j : j + tiles], right)
                            first.wait()
                            second.wait()

        @ttl.compute()
        def compute():
            for _ in range(each * each):
                with results.reserve() as result:
                    total = ttl.block.fill(0, shape=result.shape)
                    for _ in range(blocks):
                        with lefts.wait() as left, rights.wait() as right:
                            total = total + left @ right
                    result.store(total)

        @ttl.datamovement()
        def write():
            x, y = ttl.node(dims=2)
            for i in range(y * each * tiles, (y + 1) * each * tiles, tiles):
                for j in range(x * each * tiles, (x + 1) * each * tiles, tiles):
                    with results.wait() as result:
                        sent = ttl.copy(result, c[i : i + tiles, j : j + tiles])
                        sent.wait()

    return matmul


torch.set_num_threads(1)
torch.manual_seed(0)
device = ttnn.open_device(device_id=0)
for request in sys.stdin:
    size, block, grid = map(int, request.split())
    a, b = (torch.randn(size, size, dtype=torch.bfloat16) for _ in range(2))
    tensors = [
        ttnn.from_torch(tensor, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device)
        for tensor in (a, b, torch.zeros_like(a))
    ]
    matmul = matmul_for(size, block, grid)
    start = time.process_time()
    matmul(*tensors)
    seconds = time.process_time() - start
    torch.testing.assert_close(ttnn.to_torch(tensors[2]).float(), a.float() @ b.float(), rtol=0.01, atol=0.01)
    print(seconds, flush=True)
