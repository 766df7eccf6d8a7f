// The PTO ops that the Linx API lacks, composed from those it has.
#pragma once

#include <common/pto_tileop.hpp>

#include "tilec_scalar.hpp"

namespace tilec {

template <class T, int R, int C>
using Vec = pto::Tile<pto::Location::Vec, T, R, C>;

template <auto location, class T, auto Rows, auto Cols, auto layout, auto R, auto C>
struct Traits<pto::Tile<location, T, Rows, Cols, layout, R, C>> {
    static constexpr bool is_vec = location == pto::Location::Vec;
    using Plain = scalar::Tile<T, R, C>;
};

// Linx counts addresses in whole tiles, so an element offset needs an iterator of its own.
template <Order order, int stride, class Tile, class T>
auto address(T* first) {
    using Layout = std::conditional_t<order == kRowMajor, pto::RowMajor<Plain<Tile>::rows, stride>,
                                      pto::ColMajor<stride, Plain<Tile>::cols>>;
    return pto::global_iterator<pto::global_tensor<T, Layout>, Tile>(first)(0, 0);
}

TILEC_THROUGH_MEMORY(TTRANS)

// Only the matmul locations have layout codes for column-major memory, so a Vec tile is transposed instead.
template <Order order, int stride, class D, class T>
void TLOAD(D& d, const T* from) {
    if constexpr (order == kColMajor && Traits<D>::is_vec) {
        Vec<T, Plain<D>::cols, Plain<D>::rows> stored;
        tilec::TLOAD<kRowMajor, stride>(stored, from);
        tilec::TTRANS(d, stored);
    } else {
        pto::TLOAD(d, address<order, stride, D>(const_cast<T*>(from)));
    }
}

template <Order order, int stride, class T, class S>
void TSTORE(T* to, S& s) {
    if constexpr (order == kColMajor && Traits<S>::is_vec) {
        Vec<T, Plain<S>::cols, Plain<S>::rows> stored;
        tilec::TTRANS(stored, s);
        tilec::TSTORE<kRowMajor, stride>(to, stored);
    } else {
        pto::TSTORE(address<order, stride, S>(to), s);
    }
}

TILEC_THROUGH_MEMORY(TLOG)
TILEC_THROUGH_MEMORY(TSQRT)
TILEC_THROUGH_MEMORY(TRSQRT)
TILEC_THROUGH_MEMORY(TCMP)
TILEC_THROUGH_MEMORY(TSEL)
TILEC_THROUGH_MEMORY(TCI)
TILEC_THROUGH_MEMORY(TCVT)  // For values that an integer cannot hold: Linx does not say what becomes of them.

// Fills `whole` with copies of its first R x C elements, doubling them at each step.
template <int R, int C, class T, int Rows, int Cols>
void repeat(scalar::Tile<T, Rows, Cols>& whole) {
    if constexpr (R < Rows || C < Cols) {
        constexpr int down = R < Rows ? R : 0, right = R < Rows ? 0 : C;
        constexpr int rows = down + R < Rows ? R : Rows - down, cols = right + C < Cols ? C : Cols - right;
        Vec<T, rows, cols> part;
        tilec::TLOAD<kRowMajor, Cols>(part, whole.at[0]);
        tilec::TSTORE<kRowMajor, Cols>(&whole.at[down][right], part);
        tilec::repeat<down + rows, right + cols>(whole);
    }
}

// Linx has a TCOLEXPAND, but does not say along which axis it spreads.
template <class D, class S>
void TCOLEXPAND(D& d, S& line) {
    Plain<D> whole;
    tilec::TSTORE<kRowMajor, Plain<D>::cols>(whole.at[0], line);
    tilec::repeat<Plain<S>::rows, Plain<S>::cols>(whole);
    tilec::from_memory(d, whole);
}

template <class D, class S>
void TROWEXPAND(D& d, S& line) {
    tilec::TCOLEXPAND(d, line);
}

TILEC_TRANSPOSED(TCOLSUM, pto::TROWSUM)
TILEC_TRANSPOSED(TCOLMAX, pto::TROWMAX)

template <class D>
void TNEG(D& d, D& a) {
    pto::TMULS(d, a, Element<D>(-1));
}

template <class D>
void TABS(D& d, D& a) {
    D zero, opposite;
    pto::TEXPANDS(zero, Element<D>(0));
    pto::TSUB(opposite, zero, a);
    pto::TMAX(d, a, opposite);
}

// This may differ from a true quotient in the last bit.
template <class D>
void TDIV(D& d, D& a, D& b) {
    D inverse;
    pto::TRECIP(inverse, b);
    pto::TMUL(d, a, inverse);
}

// Reverses the order of all values. -x would not do for integers: it keeps the least in place.
template <class D>
void mirror(D& d, D& a) {
    if constexpr (std::is_integral_v<Element<D>>) {
        D ones;
        pto::TEXPANDS(ones, Element<D>(-1));
        pto::TSUB(d, ones, a);
    } else {
        tilec::TNEG(d, a);
    }
}

template <class D>
void TMIN(D& d, D& a, D& b) {
    D mirrored_a, mirrored_b;
    mirror(mirrored_a, a);
    mirror(mirrored_b, b);
    pto::TMAX(mirrored_a, mirrored_a, mirrored_b);
    mirror(d, mirrored_a);
}

TILEC_WITH_SCALAR(TADDS, pto::TADD)
TILEC_WITH_SCALAR(TDIVS, tilec::TDIV)
TILEC_WITH_SCALAR(TMAXS, pto::TMAX)
TILEC_WITH_SCALAR(TMINS, tilec::TMIN)

template <class D>
void TRELU(D& d, D& a) {
    tilec::TMAXS(d, a, Element<D>(0));
}

}  // namespace tilec
