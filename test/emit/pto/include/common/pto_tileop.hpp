// A stand-in for the Linx API: the ops whose meaning is documented and no others, with the strict v0.3 rules.
#pragma once

#include "../stand_in.hpp"

namespace pto {

enum class Location { Vec, Left, Right, Acc };

template <Location where, class T, int R, int C, BLayout = BLayout::RowMajor, int VR = R, int VC = C>
struct Tile : stand_in::Storage<T, R, C, VR, VC> {
    static_assert(R * C * sizeof(T) <= 4096, "a tile holds at most 4096 bytes");
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, long> && !std::is_same_v<T, unsigned long> &&
                      !std::is_same_v<T, char>,
                  "Linx has no code for this element type");
    static constexpr Location location = where;
    static constexpr bool is_vec = where == Location::Vec;
};

template <class T, int R, int C, int VR = R, int VC = C>
using TileLeft = Tile<Location::Left, T, R, C, BLayout::ColMajor, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using TileRight = Tile<Location::Right, T, R, C, BLayout::RowMajor, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using TileAcc = Tile<Location::Acc, T, R, C, BLayout::ColMajor, VR, VC>;

template <int R, int C>
struct RowMajor {
    static constexpr int64_t rows = R, cols = C, down = C, right = 1;
};
template <int R, int C>
struct ColMajor {
    static constexpr int64_t rows = R, cols = C, down = 1, right = R;
};

template <class T, class L>
struct global_tensor {
    using Element = T;
    using Layout = L;
};

template <class G, class TileT>
struct global_iterator {
    using T = typename G::Element;
    using L = typename G::Layout;
    static_assert(std::is_same_v<T, typename TileT::Element>, "memory and tile differ in type");
    static_assert(TileT::valid_rows <= L::rows && TileT::valid_cols <= L::cols,
                  "the stride must cover a line of the tile");
    static_assert(!TileT::is_vec || std::is_same_v<L, RowMajor<L::rows, L::cols>>,
                  "Vec has no layout code for column-major memory");

    struct Address {
        using Tile = TileT;
        T* first;
        T& operator()(int r, int c) const { return first[r * L::down + c * L::right]; }
    };

    explicit global_iterator(T* base) : base{base} {}
    Address operator()(int i, int j) const { return {&base(i * TileT::rows, j * TileT::cols)}; }
    Address base;
};

template <class D, class Address>
void TLOAD(D& d, const Address& from) {
    static_assert(std::is_same_v<D, typename Address::Tile> && D::location != Location::Acc);
    stand_in::fill(d, from);
}

template <class Address, class S>
void TSTORE(const Address& to, S& s) {
    static_assert(std::is_same_v<S, typename Address::Tile>);
    for (int r = 0; r < S::valid_rows; ++r)
        for (int c = 0; c < S::valid_cols; ++c) to(r, c) = s(r, c);
}

template <class D, class S>
void TMOV(D& d, const S& s, unsigned mode = 0) {
    static_assert(stand_in::same_region<D, S> && stand_in::same_element<D, S>);
    assert(mode == (S::location == Location::Acc));
    stand_in::fill(d, s);
}

template <class D, class S>
void TCVT(D& d, const S& s) {
    using To = typename D::Element;
    using From = typename S::Element;
    static_assert(stand_in::same_region<D, S>);
    static_assert(!std::is_integral_v<To> || std::is_same_v<To, From> ||
                      (std::is_integral_v<From> && sizeof(From) < sizeof(To)),
                  "rounding and overflow into an integer are not documented");
    stand_in::fill(d, s);
}

template <class D, class L, class R>
void check_matmul() {
    static_assert(
        D::location == Location::Acc && L::location == Location::Left && R::location == Location::Right,
        "a matmul is Acc = Left x Right");
    static_assert(D::rows * D::cols * L::cols * 4 <= 4096, "m * n * k words must fit 4096 bytes");
    static_assert(D::rows <= 255 && D::cols <= 255 && L::cols <= 255, "m, n and k must fit a byte");
    static_assert(D::valid_cols == D::cols && L::valid_cols == L::cols, "n and k are physical");
}

template <class D, class L, class R>
void TMATMUL(D& d, const L& l, const R& r) {
    check_matmul<D, L, R>();
    stand_in::multiply<D>(d, nullptr, l, r);
}

template <class D, class L, class R>
void TMATMUL_ACC(D& d, D& accumulator, const L& l, const R& r) {
    check_matmul<D, L, R>();
    stand_in::multiply(d, &accumulator, l, r);
}

template <class D, class S>
void TROWSUM(D& d, const S& s) {
    stand_in::along_rows(d, s, [](auto a, auto b) { return a + b; });
}

template <class D, class S>
void TROWMAX(D& d, const S& s) {
    stand_in::along_rows(d, s, [](auto a, auto b) { return stand_in::larger(a, b); });
}

}  // namespace pto
