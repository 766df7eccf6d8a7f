# An NKI matmul on two cores: tilec run examples/nki/matmul.py --target trn2 --shape 512x256xbf16 --shape 512x1024xbf16

import nki
import nki.isa as nisa
import nki.language as nl


@nki.jit
def matmul(a_t, b):
    """`a_t.T @ b`. Each core takes every second strip of rows, and keeps that strip of `a_t` in SBUF."""
    (depth, rows), columns = a_t.shape, b.shape[1]
    side, bank = nl.tile_size.pmax, nl.tile_size.gemm_moving_fmax
    c = nl.ndarray((rows, columns), b.dtype, nl.shared_hbm)
    for row in range(nl.program_id(0) * side, rows, nl.num_programs() * side):
        strip = [nl.load(a_t[nl.ds(k, side), nl.ds(row, side)]) for k in range(0, depth, side)]
        for column in range(0, columns, bank):
            sums = nl.ndarray((side, bank), nl.float32, nl.psum)
            for k, left in enumerate(strip):
                right = nl.load(b[nl.ds(k * side, side), nl.ds(column, bank)])
                nisa.nc_matmul(sums, left, right, accumulate=k > 0)
            nl.store(c[nl.ds(row, side), nl.ds(column, bank)], nl.copy(sums, b.dtype))
    return c
