// Routines for the vector unit that the compute API lacks.
//
// A tile is 32 vectors, 8 to a face. A vector holds the even or the odd columns of 4 rows of a face.
#pragma once

#include "api/compute/compute_kernel_api.h"

#ifdef TRISC_MATH
namespace tilec {
using sfpi::dst_reg;
using sfpi::vFloat;

constexpr int odd_columns = 1, next_rows = 2, right_face = 8, lower_face = 16, next_tile = 32;

template <PoolType pool>
sfpi_inline vFloat fold(vFloat a, vFloat b) {
    if constexpr (pool == PoolType::SUM) {
        return a + b;
    } else {
        return sfpi::max(a, b);
    }
}

// Folds the 8 vectors that hold the same columns as the vector `top`.
template <PoolType pool>
sfpi_inline vFloat fold_down(int top) {
    vFloat total = fold<pool>(dst_reg[top], dst_reg[top + lower_face]);
#pragma GCC unroll 3
    for (int rows = next_rows; rows < right_face; rows += next_rows) {
        total = fold<pool>(total, fold<pool>(dst_reg[top + rows], dst_reg[top + rows + lower_face]));
    }
    return total;
}

template <PoolType pool>
inline void fold_columns() {
    vFloat a = fold_down<pool>(0), b = fold_down<pool>(odd_columns);
    vFloat c = fold_down<pool>(right_face), d = fold_down<pool>(right_face + odd_columns);
    // Each vector still has 4 rows. Transposing lines those up across the 4 vectors, and then back.
    sfpi::subvec_transp(a, b, c, d);
    a = b = c = d = fold<pool>(fold<pool>(a, b), fold<pool>(c, d));
    sfpi::subvec_transp(a, b, c, d);
    dst_reg[0] = a;
    dst_reg[odd_columns] = b;
    dst_reg[right_face] = c;
    dst_reg[right_face + odd_columns] = d;
}

template <PoolType pool>
inline void fold_rows() {
    for (int half = 0; half < 2; ++half) {
#pragma GCC unroll 1
        for (int rows = 0; rows < right_face; rows += next_rows) {
            vFloat left = fold<pool>(dst_reg[0], dst_reg[odd_columns]);
            vFloat lanes = fold<pool>(left, fold<pool>(dst_reg[right_face], dst_reg[right_face + odd_columns]));
            vFloat total = lanes;
#pragma GCC unroll 7
            for (int turn = 1; turn < 8; ++turn) {
                lanes = sfpi::subvec_shflror1(lanes);
                total = fold<pool>(total, lanes);
            }
            dst_reg[0] = total;
            dst_reg += next_rows;
        }
        for (int rows = 0; rows < right_face; rows += next_rows) {
            dst_reg += next_rows;  // Past the right face: one increment cannot go that far.
        }
    }
}

inline void select_face(uint32_t condition, uint32_t on_true, uint32_t on_false, uint32_t dst) {
    for (int vector = 0; vector < right_face; ++vector) {
        const vFloat flags = dst_reg[condition * next_tile];
        vFloat chosen = dst_reg[on_false * next_tile];
        v_if (sfpi::as<sfpi::vInt>(flags) != 0) {
            chosen = dst_reg[on_true * next_tile];
        }
        v_endif;
        dst_reg[dst * next_tile] = chosen;
        dst_reg++;
    }
}
}  // namespace tilec
#endif

ALWI void fold_tile_init() { MATH(SFPU_UNARY_INIT(unused)); }

// A sum or maximum within a tile, which reduce_tile would cut to tf32.
// It leaves each row's result in column 0, or each column's in row 0.
template <PoolType pool, ReduceDim along>
ALWI void fold_tile(uint32_t dst) {
    if constexpr (along == ReduceDim::REDUCE_ROW) {
        MATH((_llk_math_eltwise_unary_sfpu_params_(tilec::fold_rows<pool>, dst, VectorMode::RC_custom)));
    } else {
        MATH((_llk_math_eltwise_unary_sfpu_params_(tilec::fold_columns<pool>, dst, VectorMode::RC_custom)));
    }
}

ALWI void select_tile_init() { MATH(SFPU_UNARY_INIT(unused)); }

// where_tile for a 16-bit DST. That one loads raw 16-bit words, which the wolfpine simulator cannot do.
ALWI void select_tile(uint32_t condition, uint32_t on_true, uint32_t on_false, uint32_t dst) {
    MATH((_llk_math_eltwise_unary_sfpu_params_(
        tilec::select_face, 0, VectorMode::RC, condition, on_true, on_false, dst)));
}
