// A stand-in for upstream PTO: its documented ops and no others, with its shape and type rules.
// Without __PTO_AUTO__ it is an Ascend chip, A5 if STAND_IN_A5 is defined: tiles need addresses, and flags must pair.
#pragma once

#ifndef __PTO_AUTO__
#define STAND_IN_ADDRESSES
#define STAND_IN_TAKES(NAME, D) \
    static_assert(pto::takes<typename D::Element>(#NAME) && D::layout == BLayout::RowMajor, #NAME " lacks this type")
#else
#define STAND_IN_TAKES(NAME, D)
#endif
#define STAND_IN_DIVISOR(x) (assert((x) != 0 && "the CPU simulator refuses to divide by zero"), (x))

using half = _Float16;

#ifndef PTO_CPU_SIM_ENABLE_BF16
using bfloat16_t = half;  // As upstream does, silently.
#else
#include <stdint.h>
#include <string.h>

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
#endif

#include "chip.hpp"

#include "../stand_in.hpp"

namespace pto {

enum class TileType { Vec, Mat, Left, Right, Acc };
enum class SLayout { NoneBox, RowMajor, ColMajor };
enum class PadValue { Null };
enum class Layout { ND, DN };
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_TRUNC };
enum class SaturationMode { ON };
enum class CmpMode { EQ, NE, LT, LE, GT, GE };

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
    using DType = T;
    static constexpr int Rows = R, Cols = C, ValidRow = VR, ValidCol = VC;
    static constexpr TileType location = where, Loc = where;
    static constexpr bool isRowMajor = order == BLayout::RowMajor;
    void SetKAligned(bool) {}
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
template <class T, int R, int C, int VR, int VC>
using TileLeftCompact = TileLeft<T, R, C, VR, VC>;
template <class T, int R, int C, int VR, int VC>
using TileRightCompact = TileRight<T, R, C, VR, VC>;
template <class T, int R, int C, int VR, int VC>
using TileAccCompact = TileAcc<T, R, C, VR, VC>;

template <class D>
void TASSIGN(D& d, int64_t address) {
    const int where = int(D::location);
    assert(address % 32 == 0 && address >= 0 && address + D::rows * sizeof *d.data <= capacities[where]);
    d.data = reinterpret_cast<decltype(d.data)>(NPUMemoryModel::Instance().buffers[where].data() + address);
    d.written = true;
}

template <int, int, int, int R, int C>
struct Shape {
    static constexpr int rows = R, cols = C;
};
template <int, int, int, int Down, int Across>
struct Stride {
    static constexpr int64_t down = Down, across = Across;
};

template <class T, class S, class Strides, Layout order = Layout::ND>
struct GlobalTensor {
    using Element = T;
    static constexpr int valid_rows = S::rows, valid_cols = S::cols;
    static constexpr BLayout layout = order == Layout::ND ? BLayout::RowMajor : BLayout::ColMajor;
    static constexpr int64_t pitch = order == Layout::ND ? Strides::down : Strides::across;
    static_assert((order == Layout::ND ? Strides::across : Strides::down) == 1, "lines are contiguous");
    explicit GlobalTensor(T* first) : first(first) {}
    T& operator()(int r, int c) const { return first[r * Strides::down + c * Strides::across]; }
    T* first;
};

template <class D, class G>
void TLOAD(D& d, G& from) {
    static_assert(D::is_vec || D::location == TileType::Mat, "Left and Right are staged through Mat");
    static_assert((D::layout == G::layout) == D::is_vec, "ND loads as ND or NZ, and DN as DN or ZN");
    static_assert(D::is_vec ? D::rows < 4096 : G::pitch <= 65535, "the load is too tall, or its stride too long");
    static_assert(stand_in::same_region<D, G> && stand_in::same_element<D, G>);
    stand_in::fill(d, from);
}

template <class G, class S>
void TSTORE(G& to, S& s) {
    static_assert(S::is_vec || S::location == TileType::Acc, "only Vec and Acc tiles are stored");
    constexpr bool rounds = S::location == TileType::Acc && std::is_same_v<typename S::Element, float> &&
                            is_one_of<typename G::Element, half, bfloat16_t>;
    static_assert(stand_in::same_region<S, G> && (stand_in::same_element<S, G> || rounds));
    static_assert(G::layout == BLayout::RowMajor && (!S::is_vec || S::layout == G::layout));
    for (int r = 0; r < S::valid_rows; ++r)
        for (int c = 0; c < S::valid_cols; ++c) to(r, c) = typename G::Element(s(r, c));
}

template <class D, class S>
void TEXTRACT(D& d, S& s, int row, int col) {
    static_assert(S::location == TileType::Mat && !D::is_vec && D::location != TileType::Acc);
    // Fractals that lie the other way are transposed, in squares.
    constexpr bool transposes = S::isRowMajor == (D::location == TileType::Left);
    constexpr int side = sizeof(typename S::Element) == 1 ? 32 : 16;
    static_assert(!transposes || (S::rows % side == 0 && S::cols % side == 0 && D::rows % side == 0 && D::cols % side == 0),
                  "a TEXTRACT that transposes needs rows and columns that are multiples of 16, or 32 for bytes");
    assert(row % 16 == 0 && col % 16 == 0 && row + D::rows <= S::rows && col + D::cols <= S::cols);
    stand_in::fill(d, [&](int r, int c) { return s(row + r, col + c); });
}

template <class D, class S>
void TCVT(D& d, S& s, RoundMode mode, SaturationMode = SaturationMode::ON) {
    using T = typename D::Element;
    static_assert(D::is_vec && S::is_vec && stand_in::same_region<D, S>);
#ifdef STAND_IN_ADDRESSES
    static_assert(converts<typename S::Element, T>, "TCVT lacks this pair of types");
#endif
    stand_in::fill(d, [&](int r, int c) {
        const auto value = stand_in::wide(s(r, c));
        if constexpr (std::is_integral_v<T>) {
            assert(mode == RoundMode::CAST_TRUNC);
            const double least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
            return value != value ? 0 : value < least ? least : value > most ? most : double(value);
        } else {
            return value;
        }
    });
}

template <class D, class S>
void TMOV(D& d, S& s) {
    stand_in::elementwise(d, [](auto a) { return a; }, s);
}

template <class D, class T, int descending>
void TCI(D& d, T start) {
    static_assert(D::rows == 1 && !descending && sizeof(T) > 1, "TCI fills one row");
    stand_in::fill(d, [&](int, int c) { return stand_in::wide(start) + c; });
}

template <class M, class S>
void TCMP(M& mask, S& x, S& y, CmpMode mode) {
    STAND_IN_TAKES(TCMP, S);
    assert(kA5 || !std::is_integral_v<typename S::Element> || mode <= CmpMode::NE);
    stand_in::fill(mask, [&](int r, int byte) {
        int bits = 0;
        for (int c = byte * 8; c < byte * 8 + 8 && c < S::valid_cols; ++c) {
            const auto a = stand_in::wide(x(r, c)), b = stand_in::wide(y(r, c));
            const bool holds[] = {a == b, a != b, (a < b), a <= b, (a > b), a >= b};
            bits |= holds[int(mode)] << c % 8;
        }
        return bits;
    });
}

// Ops spoil their scratch before they read, so one that lies over an operand shows.
template <class S>
void spoil(S& scratch) {
    memset(static_cast<void*>(scratch.data), 0xFF, S::rows * sizeof *scratch.data);
}

template <class D, class M, class S>
void TSEL(D& d, M& mask, D& a, D& b, S& scratch) {
    spoil(scratch);
    stand_in::fill(d, [&](int r, int c) { return mask(r, c / 8) >> c % 8 & 1 ? a(r, c) : b(r, c); });
}

#define STAND_IN_WITH_COLUMN(NAME, RESULT)                                                      \
    template <class D, class C>                                                                 \
    void NAME(D& d, D& s, C& column) {                                                          \
        STAND_IN_TAKES(NAME, D);                                                                \
        static_assert(!C::isRowMajor && C::valid_cols == 1 && C::valid_rows == D::valid_rows); \
        stand_in::fill(d, [&](int r, int c) {                                                   \
            const auto a = stand_in::wide(s(r, c)), b = stand_in::wide(column(r, 0));           \
            return RESULT;                                                                      \
        });                                                                                     \
    }
STAND_IN_WITH_COLUMN(TROWEXPANDADD, a + b)
STAND_IN_WITH_COLUMN(TROWEXPANDSUB, a - b)
STAND_IN_WITH_COLUMN(TROWEXPANDMUL, a* b)
STAND_IN_WITH_COLUMN(TROWEXPANDDIV, a / b)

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
#ifdef STAND_IN_ADDRESSES  // With __PTO_AUTO__, the CPU simulator's does not compile.
STAND_IN_UNARY(TSQRT, __builtin_sqrt(a))
STAND_IN_SCALAR(TMINS, stand_in::smaller(a, b))
#endif
STAND_IN_UNARY(TRELU, stand_in::larger(a, decltype(a)(0)))
STAND_IN_UNARY(TNEG, -a)
STAND_IN_UNARY(TABS, a <= 0 ? 0 - a : a)
STAND_IN_BINARY(TDIV, a / b)
STAND_IN_BINARY(TMIN, stand_in::smaller(a, b))
STAND_IN_SCALAR(TADDS, a + b)
STAND_IN_SCALAR(TDIVS, a / b)
STAND_IN_SCALAR(TMAXS, stand_in::larger(a, b))

template <class D, class S>
void TROWSUM(D& d, S& s, S& scratch) {
    static_assert(S::isRowMajor && D::rows == S::rows && (D::isRowMajor || D::cols == 1));
    spoil(scratch);
    stand_in::along_rows(d, s, [](auto a, auto b) { return a + b; });
}

template <class D, class S>
void TROWMAX(D& d, S& s, S& scratch) {
    static_assert(S::isRowMajor && D::rows == S::rows && (D::isRowMajor || D::cols == 1));
    spoil(scratch);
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

template <class D, class S, class T>
void TTRANS(D& d, S& s, T& scratch) {
    spoil(scratch);
    static_assert(D::valid_rows == S::valid_cols && D::valid_cols == S::valid_rows);
    stand_in::fill(d, [&](int r, int c) { return s(c, r); });
}

}  // namespace pto
