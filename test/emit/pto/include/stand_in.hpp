// tilec's own stand-in for the vendors' headers, written from their documented behaviour.
//
// This file holds what the two APIs share. Ops touch only a tile's valid region, and the rest of
// every tile is poison. It shares no code with the headers that tilec emits.
#pragma once

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include <type_traits>

namespace pto {

enum class BLayout { RowMajor, ColMajor };

namespace stand_in {

template <class T, int R, int C, int VR, int VC>
struct Storage {
    static_assert(0 < VR && VR <= R && 0 < VC && VC <= C, "the valid region lies inside the tile");
    using Element = T;
    static constexpr int rows = R, cols = C, valid_rows = VR, valid_cols = VC;
#ifdef STAND_IN_ADDRESSES
    T (*data)[C] = nullptr;  // Until TASSIGN.
#else
    Storage() { memset(static_cast<void*>(data), 0xFF, sizeof data); }
    T data[R][C];
#endif
    bool written = false;
    T operator()(int r, int c) const {
        assert(written && r < VR && c < VC);
        return data[r][c];
    }
};

template <class D, class F>
void fill(D& d, F element) {
    typename D::Element result[D::valid_rows][D::valid_cols];
    for (int r = 0; r < D::valid_rows; ++r)
        for (int c = 0; c < D::valid_cols; ++c) result[r][c] = typename D::Element(element(r, c));
    for (int r = 0; r < D::valid_rows; ++r) memcpy(d.data[r], result[r], sizeof result[r]);
    d.written = true;
}

template <class A, class B>
constexpr bool same_region = A::valid_rows == B::valid_rows && A::valid_cols == B::valid_cols;
template <class A, class B>
constexpr bool same_element = std::is_same_v<typename A::Element, typename B::Element>;

// Wide enough that integer arithmetic on 32 bits cannot overflow before it is wrapped.
template <class T>
auto wide(T value) {
    if constexpr (std::is_integral_v<T>)
        return int64_t(value);
    else if constexpr (sizeof(T) == 8)
        return value;
    else
        return float(value);
}

template <class T> T larger(T a, T b) { return a != a || a > b ? a : b; }
template <class T> T smaller(T a, T b) { return a != a || a < b ? a : b; }

template <class D, class F, class... S>
void elementwise(D& d, F function, const S&... s) {
    static_assert(D::is_vec && (S::is_vec && ...), "elementwise ops work on Vec tiles");
    static_assert((same_region<D, S> && ...) && (same_element<D, S> && ...), "operands must agree");
    fill(d, [&](int r, int c) { return function(wide(s(r, c))...); });
}

template <class D, class S, class F>
void along_rows(D& d, const S& s, F combine) {
    static_assert(S::is_vec && D::valid_cols == 1 && D::valid_rows == S::valid_rows);
    fill(d, [&](int r, int) {
        auto total = wide(s(r, 0));
        for (int c = 1; c < S::valid_cols; ++c) total = combine(total, wide(s(r, c)));
        return total;
    });
}

// There is one accumulator, so only the newest matmul result can be continued.
inline thread_local const void* newest_result = nullptr;

template <class D, class L, class R>
void multiply(D& d, const D* accumulator, const L& l, const R& r) {
    static_assert(L::valid_cols == R::valid_rows && D::valid_rows == L::valid_rows &&
                      D::valid_cols == R::valid_cols && same_element<L, R>,
                  "matmul operands must agree");
    assert(!accumulator || accumulator == newest_result);
    newest_result = &d;
    fill(d, [&](int i, int j) {
        auto total = wide(accumulator ? (*accumulator)(i, j) : typename D::Element(0));
        for (int k = 0; k < L::valid_cols; ++k)
            total = typename D::Element(total + wide(l(i, k)) * wide(r(k, j)));
        return total;
    });
}

}  // namespace stand_in

#ifndef STAND_IN_TAKES
#define STAND_IN_TAKES(NAME, D)
#endif

#ifndef STAND_IN_DIVISOR
#define STAND_IN_DIVISOR(x) (x)
#endif

#define STAND_IN_UNARY(NAME, RESULT)                                \
    template <class D, class S>                                     \
    void NAME(D& d, S& s) {                                         \
        STAND_IN_TAKES(NAME, D);                                    \
        stand_in::elementwise(d, [](auto a) { return RESULT; }, s); \
    }
#define STAND_IN_BINARY(NAME, RESULT)                                          \
    template <class D, class A, class B>                                       \
    void NAME(D& d, A& x, B& y) {                                              \
        STAND_IN_TAKES(NAME, D);                                               \
        stand_in::elementwise(d, [](auto a, auto b) { return RESULT; }, x, y); \
    }
#define STAND_IN_SCALAR(NAME, RESULT)                                                         \
    template <class D, class S>                                                               \
    void NAME(D& d, S& s, typename D::Element scalar) {                                       \
        STAND_IN_TAKES(NAME, D);                                                              \
        stand_in::elementwise(d, [b = stand_in::wide(scalar)](auto a) { return RESULT; }, s); \
    }

STAND_IN_UNARY(TEXP, __builtin_exp(a))
STAND_IN_UNARY(TRECIP, 1 / STAND_IN_DIVISOR(a))
STAND_IN_BINARY(TADD, a + b)
STAND_IN_BINARY(TSUB, a - b)
STAND_IN_BINARY(TMUL, a* b)
STAND_IN_BINARY(TMAX, stand_in::larger(a, b))
STAND_IN_SCALAR(TMULS, a* b)

template <class D>
void TEXPANDS(D& d, typename D::Element scalar) {
    stand_in::elementwise(d, [=] { return scalar; });
}

}  // namespace pto
