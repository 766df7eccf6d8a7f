// Routines for the vector unit that the compute API lacks.
//
// A tile is 32 vectors, 8 to a face. A vector holds the even or the odd columns of 4 rows of a face.
#pragma once

#include "api/compute/compute_kernel_api.h"

#ifdef TRISC_MATH
namespace tilec {
using sfpi::as;
using sfpi::dst_reg;
using sfpi::vFloat;
using sfpi::vInt;
using sfpi::vUInt;

constexpr int odd_columns = 1, next_rows = 2, right_face = 8, lower_face = 16, next_tile = 32;
constexpr int infinity_bits = 0x7F800000;

// As integers, magnitudes are in order, with NaN above infinity.
sfpi_inline vInt magnitude(vFloat x) { return as<vInt>(sfpi::setsgn(x, 0)); }

// Rounds off the last bits of the fraction, with ties to even.
template <int dropped>
sfpi_inline vFloat nearest(vFloat x) {
    v_if (magnitude(x) < infinity_bits) {
        const vUInt bits = as<vUInt>(x);
        x = as<vFloat>((bits + ((bits >> dropped) & 1) + ((1u << (dropped - 1)) - 1)) & (~0u << dropped));
    }
    v_endif;
    return x;
}

// A store to a 16-bit DST truncates, which would make every sum drift towards zero.
sfpi_inline vFloat stored(vFloat x) {
    if constexpr (DST_ACCUM_MODE) {
        return x;
    } else {
        return nearest<16>(x);
    }
}

sfpi_inline vFloat to_bf16(vFloat x, vFloat) { return nearest<16>(x); }

sfpi_inline vFloat to_f16(vFloat x, vFloat) {
    constexpr int least_normal_bits = 0x38800000, overflow_bits = 0x47800000;
    vFloat size = sfpi::setsgn(x, 0);
    v_if (as<vInt>(size) < least_normal_bits) {
        size += 0.5f;  // The last place of 0.5 is that of an f16 denormal.
        size -= 0.5f;
    }
    v_endif;
    size = nearest<13>(size);
    v_if (as<vInt>(size) >= overflow_bits && as<vInt>(size) < infinity_bits) {
        size = as<vFloat>(vInt(infinity_bits));
    }
    v_endif;
    return sfpi::copysgn(size, x);
}

sfpi_inline vFloat add(vFloat x, vFloat y) { return stored(x + y); }
sfpi_inline vFloat subtract(vFloat x, vFloat y) { return stored(x - y); }
sfpi_inline vFloat multiply(vFloat x, vFloat y) { return stored(x * y); }
sfpi_inline vFloat replace(vFloat, vFloat y) { return stored(y); }

// The chip sorts a NaN beyond the infinity of its sign, so one may be the operand that loses.
sfpi_inline vFloat unless_nan(vFloat winner, vFloat loser) {
    v_if (magnitude(loser) > infinity_bits) {
        winner = loser;
    }
    v_endif;
    return winner;
}

sfpi_inline vFloat maximum(vFloat x, vFloat y) {
    const auto [low, high] = sfpi::min_max(x, y);
    return unless_nan(high, low);
}

sfpi_inline vFloat minimum(vFloat x, vFloat y) {
    const auto [low, high] = sfpi::min_max(x, y);
    return unless_nan(low, high);
}

using Function = vFloat(vFloat, vFloat);

template <Function function>
inline void map_face(uint32_t bits) {
    const vFloat constant = as<vFloat>(vUInt(bits));
#pragma GCC unroll 2
    for (int vector = 0; vector < right_face; ++vector) {
        dst_reg[0] = function(dst_reg[0], constant);
        dst_reg++;
    }
}

template <Function function>
inline void map(uint32_t dst, uint32_t bits = 0) {
    _llk_math_eltwise_unary_sfpu_params_(map_face<function>, dst, VectorMode::RC, bits);
}

template <Function function>
inline void zip_face(uint32_t lhs, uint32_t rhs, uint32_t dst) {
#pragma GCC unroll 2
    for (int vector = 0; vector < right_face; ++vector) {
        dst_reg[dst * next_tile] = function(dst_reg[lhs * next_tile], dst_reg[rhs * next_tile]);
        dst_reg++;
    }
}

template <Function function>
inline void zip(uint32_t lhs, uint32_t rhs, uint32_t dst) {
    _llk_math_eltwise_unary_sfpu_params_(zip_face<function>, 0, VectorMode::RC, lhs, rhs, dst);
}

template <PoolType pool>
sfpi_inline vFloat fold(vFloat a, vFloat b) {
    if constexpr (pool == PoolType::SUM) {
        return a + b;
    } else {
        return maximum(a, b);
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
    a = b = c = d = stored(fold<pool>(fold<pool>(a, b), fold<pool>(c, d)));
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
            dst_reg[0] = stored(total);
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
        v_if (as<vInt>(flags) != 0) {
            chosen = dst_reg[on_true * next_tile];
        }
        v_endif;
        dst_reg[dst * next_tile] = chosen;
        dst_reg++;
    }
}
}  // namespace tilec
#endif

ALWI void vector_tile_init() { MATH(SFPU_UNARY_INIT(unused)); }

ALWI void round_bf16_tile(uint32_t dst) { MATH(tilec::map<tilec::to_bf16>(dst)); }
ALWI void round_f16_tile(uint32_t dst) { MATH(tilec::map<tilec::to_f16>(dst)); }
ALWI void maximum_tile(uint32_t lhs, uint32_t rhs, uint32_t dst) { MATH(tilec::zip<tilec::maximum>(lhs, rhs, dst)); }
ALWI void minimum_tile(uint32_t lhs, uint32_t rhs, uint32_t dst) { MATH(tilec::zip<tilec::minimum>(lhs, rhs, dst)); }

// For a 16-bit DST, where add_unary_tile and its kin truncate. They take the same inits.
ALWI void add_rounded_tile(uint32_t dst, uint32_t bits) { MATH(tilec::map<tilec::add>(dst, bits)); }
ALWI void sub_rounded_tile(uint32_t dst, uint32_t bits) { MATH(tilec::map<tilec::subtract>(dst, bits)); }
ALWI void mul_rounded_tile(uint32_t dst, uint32_t bits) { MATH(tilec::map<tilec::multiply>(dst, bits)); }
ALWI void fill_rounded_tile(uint32_t dst, uint32_t bits) { MATH(tilec::map<tilec::replace>(dst, bits)); }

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

// where_tile for a 16-bit DST. That one loads raw 16-bit words, which the wolfpine simulator cannot do.
ALWI void select_tile_init() { MATH(SFPU_UNARY_INIT(unused)); }
ALWI void select_tile(uint32_t condition, uint32_t on_true, uint32_t on_false, uint32_t dst) {
    MATH((_llk_math_eltwise_unary_sfpu_params_(
        tilec::select_face, 0, VectorMode::RC, condition, on_true, on_false, dst)));
}
