// Upstream PTO's staging and scratch tiles, and the ops it lacks, composed from those it has.
#pragma once

#if defined(PTO_HOST_SIM) && !defined(__CPU_SIM)
#define __CPU_SIM
#endif
#ifndef __PTO_AUTO__
#define __PTO_AUTO__  // Tiles own their memory, so none needs TASSIGN.
#endif

#include <cstddef>
#include <cstdint>
#include <pto/pto-inst.hpp>

#include "tilec_scalar.hpp"

namespace tilec {

constexpr int round_up(int extent, int multiple) { return (extent + multiple - 1) / multiple * multiple; }

// Physical tiles are whole 32-byte blocks along rows and, for matmuls, whole fractals of 16 rows.
template <class T> constexpr int blocks(int extent) { return round_up(extent, 32 / sizeof(T)); }
constexpr int fractals(int extent) { return round_up(extent, 16); }
// On a chip, TEXTRACT transposes squares on their way into a Right tile.
template <class T> constexpr int squares(int extent) { return blocks<T>(fractals(extent)); }

template <class Sum> using Factor = std::conditional_t<std::is_integral_v<Sum>, int8_t, Sum>;

// Tiles whose valid region is R x C.
template <class T, int R, int C>
using Vec = pto::Tile<pto::TileType::Vec, T, R, blocks<T>(C), pto::BLayout::RowMajor, R, C>;
template <class T, int R, int C>
using Left = pto::TileLeft<T, squares<T>(R), squares<T>(C), R, C>;
template <class T, int R, int C>
using Right = pto::TileRight<T, squares<T>(R), squares<T>(C), R, C>;
template <class T, int R, int C>
using Acc = pto::TileAcc<T, squares<Factor<T>>(R), squares<Factor<T>>(C), R, C>;

template <auto where, class T, auto Rows, auto Cols, auto layout, auto R, auto C, auto inner, auto bytes>
struct Traits<pto::Tile<where, T, Rows, Cols, layout, R, C, inner, bytes>> {
    static constexpr bool is_vec = where == pto::TileType::Vec;
    using Plain = scalar::Tile<T, R, C>;
    using Staging = pto::Tile<pto::TileType::Mat, T, Rows, Cols, pto::BLayout::ColMajor, R, C,
                              pto::SLayout::RowMajor, 512>;
};

template <class T, int R, int C, int stride>
using Global = pto::GlobalTensor<T, pto::Shape<1, 1, 1, R, C>, pto::Stride<1, 1, 1, stride, 1>>;

// Between locations or physical shapes, data goes by way of memory. Times one is exact for every value.
template <class D, class S>
void TMOV(D& d, S& s) {
    if constexpr (std::is_same_v<D, S> && Traits<D>::is_vec && sizeof(Element<D>) == 4) {
        pto::TMULS(d, s, Element<D>(1));
    } else {
        from_memory(d, to_memory(s));
    }
}

template <class D, class S>
void TTRANS(D& d, S& s) {
    S scratch;
    pto::TTRANS(d, s, scratch);
}

template <Order order, int stride, class D, class T>
void TLOAD(D& d, const T* from) {
    constexpr int rows = Plain<D>::rows, cols = Plain<D>::cols;
    if constexpr (order == kColMajor) {
        Vec<T, cols, rows> stored;
        Vec<T, rows, cols> upright;
        tilec::TLOAD<kRowMajor, stride>(stored, from);
        tilec::TTRANS(upright, stored);
        tilec::TMOV(d, upright);
    } else if constexpr (Traits<D>::is_vec) {
        Global<T, rows, cols, stride> memory(const_cast<T*>(from));
        pto::TLOAD(d, memory);
    } else {
        Global<T, rows, cols, stride> memory(const_cast<T*>(from));
        typename Traits<D>::Staging staging;
        pto::TLOAD(staging, memory);
        pto::TEXTRACT(d, staging, 0, 0);
    }
}

template <Order order, int stride, class T, class S>
void TSTORE(T* to, S& s) {
    constexpr int rows = Plain<S>::rows, cols = Plain<S>::cols;
    if constexpr (order == kColMajor) {
        Vec<T, rows, cols> upright;
        Vec<T, cols, rows> stored;
        tilec::TMOV(upright, s);
        tilec::TTRANS(stored, upright);
        tilec::TSTORE<kRowMajor, stride>(to, stored);
    } else {
        Global<T, rows, cols, stride> memory(to);
        pto::TSTORE(memory, s);
    }
}

TILEC_THROUGH_MEMORY(TCMP)
TILEC_THROUGH_MEMORY(TSEL)
TILEC_THROUGH_MEMORY(TCI)
TILEC_WITH_SCALAR(TMINS, pto::TMIN)

// TCVT rounds into floats as tilec does, but does not wrap or saturate into integers as it does.
template <class D, class S>
void TCVT(D& d, S& s) {
    if constexpr (std::is_integral_v<Element<D>>) {
        Plain<D> result;
        scalar::TCVT(result, to_memory(s));
        from_memory(d, result);
    } else {
        pto::TCVT(d, s, pto::RoundMode::CAST_RINT);
    }
}

// The CPU simulator's TSQRT does not compile when tiles own their memory, and its divisions refuse a zero.
#ifdef __CPU_SIM
TILEC_THROUGH_MEMORY(TSQRT)
#else
using pto::TSQRT;
#endif

// A row reduction writes a column-major tile with as many physical rows as its operand.
#define TILEC_ROW_REDUCTION(NAME)                                                                        \
    template <class D, class S>                                                                          \
    void NAME(D& d, S& s) {                                                                              \
        using T = Element<S>;                                                                            \
        constexpr int R = Plain<S>::rows, C = Plain<S>::cols;                                            \
        pto::Tile<pto::TileType::Vec, T, blocks<T>(R), blocks<T>(C), pto::BLayout::RowMajor, R, C> tall, \
            scratch;                                                                                     \
        pto::Tile<pto::TileType::Vec, T, blocks<T>(R), 1, pto::BLayout::ColMajor, R, 1> column;          \
        tilec::TMOV(tall, s);                                                                            \
        pto::NAME(column, tall, scratch);                                                                \
        pto::TROWEXPAND(d, column);                                                                      \
    }
TILEC_ROW_REDUCTION(TROWSUM)
TILEC_ROW_REDUCTION(TROWMAX)
#undef TILEC_ROW_REDUCTION

// For integers, which upstream's own column reductions do not take.
TILEC_TRANSPOSED(TCOLSUM, tilec::TROWSUM)
TILEC_TRANSPOSED(TCOLMAX, tilec::TROWMAX)

}  // namespace tilec
