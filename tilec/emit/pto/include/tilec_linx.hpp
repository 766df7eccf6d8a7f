// The PTO ops that the Linx API lacks, composed from those it has.
#pragma once

#include <common/pto_tileop.hpp>

#include "tilec_scalar.hpp"

namespace tilec {

template <pto::Location location, class T, int R, int C, pto::BLayout layout>
struct Traits<pto::Tile<location, T, R, C, layout, R, C>> {
    using Plain = scalar::Tile<T, R, C>;
    using Transposed = pto::Tile<pto::Location::Vec, T, C, R>;
};

// Linx counts addresses in whole tiles, so an element offset needs an iterator of its own.
template <Order order, int stride, class Tile, class T>
auto address(T* first) {
    using Layout = std::conditional_t<order == kRowMajor, pto::RowMajor<Plain<Tile>::rows, stride>,
                                      pto::ColMajor<stride, Plain<Tile>::cols>>;
    return pto::global_iterator<pto::global_tensor<T, Layout>, Tile>(first)(0, 0);
}

template <Order order, int stride, class D, class T>
void TLOAD(D& d, const T* from) {
    pto::TLOAD(d, address<order, stride, D>(const_cast<T*>(from)));
}

template <Order order, int stride, class T, class S>
void TSTORE(T* to, S& s) {
    pto::TSTORE(address<order, stride, S>(to), s);
}

TILEC_THROUGH_MEMORY(TLOG)
TILEC_THROUGH_MEMORY(TSQRT)
TILEC_THROUGH_MEMORY(TRSQRT)
TILEC_THROUGH_MEMORY(TCMP)
TILEC_THROUGH_MEMORY(TSEL)
TILEC_THROUGH_MEMORY(TCI)

// The rows of a tile, read back as columns.
template <class D, class S>
void TTRANS(D& d, S& s) {
    tilec::TLOAD<kColMajor, Plain<S>::cols>(d, to_memory(s).at[0]);
}

// Linx's own kernels spread one value per row with TCOLEXPAND.
template <class D, class S>
void TROWEXPAND(D& d, S& column) {
    pto::TCOLEXPAND(d, column);
}

TILEC_TRANSPOSED(TCOLEXPAND, tilec::TROWEXPAND)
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
