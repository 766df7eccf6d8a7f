// A stand-in for upstream PTO: its documented ops and no others, with its shape and type rules.
#pragma once

#ifndef __PTO_AUTO__
#error "without __PTO_AUTO__ every tile needs TASSIGN"
#endif

#include "../stand_in.hpp"

using half = _Float16;

struct bfloat16_t {
    bfloat16_t() = default;
    bfloat16_t(float value) {
        uint32_t word;
        memcpy(&word, &value, 4);
        bits = value != value ? 0x7FC0 : (word + 0x7FFF + (word >> 16 & 1)) >> 16;
    }
    operator float() const {
        const uint32_t word = uint32_t(bits) << 16;
        float value;
        memcpy(&value, &word, 4);
        return value;
    }
    uint16_t bits;
};

namespace pto {

enum class TileType { Vec, Mat, Left, Right, Acc };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class PadValue { Null };
enum class RoundMode { CAST_RINT };

constexpr bool is_whole(TileType where, BLayout layout, int rows, int cols, int block) {
    switch (where) {
        case TileType::Vec: return (layout == BLayout::RowMajor ? cols : rows) % block == 0;
        case TileType::Right: return rows % block == 0 && cols % 16 == 0;
        case TileType::Acc: return rows % 16 == 0 && cols % 16 == 0;
        default: return rows % 16 == 0 && cols % block == 0;
    }
}

template <TileType where, class T, int R, int C, BLayout order = BLayout::RowMajor, int VR = R, int VC = C,
          SLayout = SLayout::NoneBox, int = 512, PadValue = PadValue::Null>
struct Tile : stand_in::Storage<T, R, C, VR, VC> {
    static_assert(is_whole(where, order, R, C, 32 / sizeof(T)), "tiles are whole blocks or fractals");
    static constexpr TileType location = where;
    static constexpr BLayout layout = order;
    static constexpr bool is_vec = where == TileType::Vec;
    Tile() = default;
    Tile(const Tile&) = delete;  // A tile names on-chip memory: only an op moves its data.
    void operator=(const Tile&) = delete;
};

template <class T, int R, int C, int VR, int VC>
using TileLeft = Tile<TileType::Left, T, R, C, BLayout::ColMajor, VR, VC, SLayout::RowMajor>;
template <class T, int R, int C, int VR, int VC>
using TileRight = Tile<TileType::Right, T, R, C, BLayout::RowMajor, VR, VC, SLayout::ColMajor>;
template <class T, int R, int C, int VR, int VC>
using TileAcc = Tile<TileType::Acc, T, R, C, BLayout::ColMajor, VR, VC, SLayout::RowMajor, 1024>;

template <int, int, int, int R, int C>
struct Shape {
    static constexpr int rows = R, cols = C;
};
template <int, int, int, int Down, int>
struct Stride {
    static constexpr int64_t down = Down;
};

template <class T, class S, class Strides>
struct GlobalTensor {
    using Element = T;
    static constexpr int valid_rows = S::rows, valid_cols = S::cols;
    explicit GlobalTensor(T* first) : first(first) {}
    T& operator()(int r, int c) const { return first[r * Strides::down + c]; }
    T* first;
};

template <class D, class G>
void TLOAD(D& d, G& from) {
    static_assert(D::is_vec || D::location == TileType::Mat, "Left and Right are staged through Mat");
    static_assert(stand_in::same_region<D, G> && stand_in::same_element<D, G>);
    stand_in::fill(d, from);
}

template <class G, class S>
void TSTORE(G& to, S& s) {
    static_assert(S::is_vec || S::location == TileType::Acc, "only Vec and Acc tiles are stored");
    static_assert(stand_in::same_region<S, G> && stand_in::same_element<S, G>);
    for (int r = 0; r < S::valid_rows; ++r)
        for (int c = 0; c < S::valid_cols; ++c) to(r, c) = s(r, c);
}

template <class D, class S>
void TEXTRACT(D& d, S& s, int row, int col) {
    static_assert(S::location == TileType::Mat && !D::is_vec && D::location != TileType::Acc);
    stand_in::fill(d, [&](int r, int c) { return s(row + r, col + c); });
}

template <class D, class S>
void TCVT(D& d, S& s, RoundMode) {
    static_assert(D::is_vec && S::is_vec && stand_in::same_region<D, S>);
    stand_in::fill(d, [&](int r, int c) { return stand_in::wide(s(r, c)); });
}

template <class D, class L, class R>
void check_matmul() {
    using Operand = typename L::Element;
    using Result = std::conditional_t<std::is_integral_v<Operand>, int32_t, float>;
    static_assert(
        D::location == TileType::Acc && L::location == TileType::Left && R::location == TileType::Right,
        "a matmul is Acc = Left x Right");
    static_assert(!std::is_integral_v<Operand> || std::is_same_v<Operand, int8_t>,
                  "the only integer matmul is on int8_t");
    static_assert(std::is_same_v<typename D::Element, Result>, "matmuls accumulate in 32 bits");
}

template <class D, class L, class R>
void TMATMUL(D& d, L& l, R& r) {
    check_matmul<D, L, R>();
    stand_in::multiply<D>(d, nullptr, l, r);
}

template <class D, class L, class R>
void TMATMUL_ACC(D& d, D& accumulator, L& l, R& r) {
    check_matmul<D, L, R>();
    stand_in::multiply(d, &accumulator, l, r);
}

STAND_IN_UNARY(TLOG, __builtin_log(a))
STAND_IN_UNARY(TRSQRT, 1 / __builtin_sqrt(a))
STAND_IN_UNARY(TRELU, stand_in::larger(a, decltype(a)(0)))
STAND_IN_UNARY(TNEG, -a)
STAND_IN_UNARY(TABS, a <= 0 ? 0 - a : a)
STAND_IN_BINARY(TDIV, a / b)
STAND_IN_BINARY(TMIN, stand_in::smaller(a, b))
STAND_IN_SCALAR(TADDS, a + b)
STAND_IN_SCALAR(TDIVS, a / b)
STAND_IN_SCALAR(TMAXS, stand_in::larger(a, b))

template <class D, class S>
void TROWSUM(D& d, S& s, S&) {
    static_assert(D::layout == BLayout::ColMajor && D::cols == 1 && D::rows == S::rows);
    stand_in::along_rows(d, s, [](auto a, auto b) { return a + b; });
}

template <class D, class S>
void TROWMAX(D& d, S& s, S&) {
    static_assert(D::layout == BLayout::ColMajor && D::cols == 1 && D::rows == S::rows);
    stand_in::along_rows(d, s, [](auto a, auto b) { return stand_in::larger(a, b); });
}

template <class D, class S, class F>
void down_columns(D& d, S& s, F combine) {
    static_assert(!std::is_integral_v<typename S::Element>, "column reductions are on floats");
    static_assert(S::is_vec && D::valid_rows == 1 && D::valid_cols == S::valid_cols);
    stand_in::fill(d, [&](int, int c) {
        auto total = stand_in::wide(s(0, c));
        for (int r = 1; r < S::valid_rows; ++r) total = combine(total, stand_in::wide(s(r, c)));
        return total;
    });
}

template <class D, class S>
void TCOLSUM(D& d, S& s) {
    down_columns(d, s, [](auto a, auto b) { return a + b; });
}

template <class D, class S>
void TCOLMAX(D& d, S& s) {
    down_columns(d, s, [](auto a, auto b) { return stand_in::larger(a, b); });
}

template <class D, class S>
void TROWEXPAND(D& d, S& column) {
    static_assert(S::valid_cols == 1 && S::valid_rows == D::valid_rows);
    stand_in::fill(d, [&](int r, int) { return column(r, 0); });
}

template <class D, class S>
void TCOLEXPAND(D& d, S& row) {
    static_assert(S::valid_rows == 1 && S::valid_cols == D::valid_cols);
    stand_in::fill(d, [&](int, int c) { return row(0, c); });
}

template <class D, class S>
void TTRANS(D& d, S& s, S&) {
    static_assert(D::valid_rows == S::valid_cols && D::valid_cols == S::valid_rows);
    stand_in::fill(d, [&](int r, int c) { return s(c, r); });
}

}  // namespace pto
