// Every PTO op as an ordinary loop over a plain array.
//
// The driver checks the tile kernels against these. The API headers also fall back on them
// for the few ops that no sequence of an API's own tile ops can compute.
#pragma once

#include <stdint.h>

#include <limits>
#include <type_traits>

#ifndef PTO_QEMU_SMOKE
#define PTO_QEMU_SMOKE 0
#endif

namespace tilec {

// What is contiguous in memory: a tile's rows, or its columns.
enum Order { kRowMajor, kColMajor };
enum Predicate { kEq, kNe, kLt, kLe, kGt, kGe };

namespace scalar {

template <class T, int R, int C>
struct Tile {
    using Element = T;
    static constexpr int rows = R, cols = C;
    T at[R][C];
};

// Integers add and multiply without a sign, so that they wrap. Narrow floats go through float.
template <class T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>, uint64_t, std::conditional_t<sizeof(T) == 8, double, float>>;
template <class T>
using Ordered = std::conditional_t<std::is_integral_v<T>, T, Wrapping<T>>;

template <class T> T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> T sub(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> T mul(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
template <class T> T div(T a, T b) { return T(Wrapping<T>(a) / Wrapping<T>(b)); }
template <class T> T neg(T a) { return T(-Wrapping<T>(a)); }
template <class T> bool is_nan(T a) { return Ordered<T>(a) != Ordered<T>(a); }
template <class T> T max(T a, T b) { return Ordered<T>(a) > Ordered<T>(b) || is_nan(a) ? a : b; }
template <class T> T min(T a, T b) { return Ordered<T>(a) < Ordered<T>(b) || is_nan(a) ? a : b; }

template <class T>
bool holds(Predicate predicate, T a, T b) {
    switch (predicate) {
        case kEq: return a == b;
        case kNe: return a != b;
        case kLt: return a < b;
        case kLe: return a <= b;
        case kGt: return a > b;
        default: return a >= b;
    }
}

// Floats become integers by truncating with saturation; NaN gives zero.
template <class To, class From>
To convert(From value) {
    if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
        using Range = std::numeric_limits<To>;
        const double wide = Wrapping<From>(value);
        if (wide != wide) return 0;
        if (wide <= double(Range::min())) return Range::min();
        return wide >= double(Range::max()) ? Range::max() : To(wide);
    } else {
        return To(Ordered<To>(Ordered<From>(value)));
    }
}

template <class D, class F>
void each(D& d, F element) {
    for (int r = 0; r < D::rows; ++r)
        for (int c = 0; c < D::cols; ++c) d.at[r][c] = typename D::Element(element(r, c));
}

template <Order order, int stride, class D, class T>
void TLOAD(D& d, const T* from) {
    each(d, [&](int r, int c) {
        return from[order == kRowMajor ? int64_t(r) * stride + c : int64_t(c) * stride + r];
    });
}

template <Order order, int stride, class T, class S>
void TSTORE(T* to, const S& s) {
    for (int64_t r = 0; r < S::rows; ++r)
        for (int64_t c = 0; c < S::cols; ++c)
            to[order == kRowMajor ? r * stride + c : c * stride + r] = T(s.at[r][c]);
}

// Defines the op NAME, whose result at row r and column c is the given expression.
#define TILEC_UNARY(NAME, ...)                                                                \
    template <class D, class A>                                                               \
    void NAME(D& d, const A& a) {                                                             \
        using T [[maybe_unused]] = typename D::Element;                                       \
        each(d, [&]([[maybe_unused]] int r, [[maybe_unused]] int c) { return __VA_ARGS__; }); \
    }
#define TILEC_BINARY(NAME, ...)                             \
    template <class D, class A, class B>                    \
    void NAME(D& d, const A& a, const B& b) {               \
        using T = typename D::Element;                      \
        each(d, [&](int r, int c) { return __VA_ARGS__; }); \
    }

TILEC_UNARY(TMOV, a.at[r][c])
TILEC_UNARY(TCVT, convert<T>(a.at[r][c]))
TILEC_UNARY(TNEG, neg(a.at[r][c]))
TILEC_UNARY(TABS, max(a.at[r][c], sub(T(0), a.at[r][c])))
TILEC_UNARY(TRELU, max(a.at[r][c], T(0)))
TILEC_UNARY(TEXP, Wrapping<T>(__builtin_exp(Wrapping<T>(a.at[r][c]))))
TILEC_UNARY(TLOG, Wrapping<T>(__builtin_log(Wrapping<T>(a.at[r][c]))))
TILEC_UNARY(TSQRT, Wrapping<T>(__builtin_sqrt(Wrapping<T>(a.at[r][c]))))
TILEC_UNARY(TRSQRT, Wrapping<T>(1 / __builtin_sqrt(Wrapping<T>(a.at[r][c]))))
TILEC_UNARY(TRECIP, div(T(1), a.at[r][c]))
TILEC_UNARY(TTRANS, a.at[c][r])
TILEC_UNARY(TROWEXPAND, a.at[r][0])
TILEC_UNARY(TCOLEXPAND, a.at[0][c])
TILEC_UNARY(TEXPANDS, a)
TILEC_UNARY(TCI, a + c)
TILEC_BINARY(TADD, add<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TSUB, sub<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TMUL, mul<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TDIV, div<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TMAX, max<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TMIN, min<T>(a.at[r][c], b.at[r][c]))
TILEC_BINARY(TADDS, add<T>(a.at[r][c], b))
TILEC_BINARY(TMULS, mul<T>(a.at[r][c], b))
TILEC_BINARY(TDIVS, div<T>(a.at[r][c], b))
TILEC_BINARY(TMAXS, max<T>(a.at[r][c], b))
TILEC_BINARY(TMINS, min<T>(a.at[r][c], b))
TILEC_BINARY(TROWEXPANDADD, add<T>(a.at[r][c], b.at[r][0]))
TILEC_BINARY(TROWEXPANDSUB, sub<T>(a.at[r][c], b.at[r][0]))
TILEC_BINARY(TROWEXPANDMUL, mul<T>(a.at[r][c], b.at[r][0]))
TILEC_BINARY(TROWEXPANDDIV, div<T>(a.at[r][c], b.at[r][0]))

#undef TILEC_UNARY
#undef TILEC_BINARY

template <class D, class A>
void TEXTRACT(D& d, const A& a, int row, int column) {
    each(d, [&](int r, int c) { return a.at[row + r][column + c]; });
}

template <class D>
void TCMP(D& d, const D& a, const D& b, Predicate predicate) {
    using T = Ordered<typename D::Element>;
    each(d, [&](int r, int c) { return T(holds<T>(predicate, a.at[r][c], b.at[r][c])); });
}

template <class D, class M>
void TSEL(D& d, const M& mask, const D& a, const D& b) {
    using T = Ordered<typename M::Element>;
    each(d, [&](int r, int c) { return T(mask.at[r][c]) != 0 ? a.at[r][c] : b.at[r][c]; });
}

// Folds the elements that lie `down` rows and `right` columns apart.
template <int down, int right, class D, class A, class F>
void fold(D& d, const A& a, F combine) {
    each(d, [&](int r, int c) {
        auto total = a.at[r][c];
        while ((r += down) < A::rows && (c += right) < A::cols) total = combine(total, a.at[r][c]);
        return total;
    });
}

template <class D, class A> void TROWSUM(D& d, const A& a) { fold<0, 1>(d, a, add<typename A::Element>); }
template <class D, class A> void TROWMAX(D& d, const A& a) { fold<0, 1>(d, a, max<typename A::Element>); }
template <class D, class A> void TCOLSUM(D& d, const A& a) { fold<1, 0>(d, a, add<typename A::Element>); }
template <class D, class A> void TCOLMAX(D& d, const A& a) { fold<1, 0>(d, a, max<typename A::Element>); }

template <class D, class A, class B>
void TMATMUL_ACC(D& d, const D& accumulator, const A& a, const B& b) {
    using T = typename D::Element;
    each(d, [&](int r, int c) {
        T total = accumulator.at[r][c];
        for (int k = 0; k < A::cols; ++k)
            total = add(total, mul(convert<T>(a.at[r][k]), convert<T>(b.at[k][c])));
        return total;
    });
}

template <class D, class A, class B>
void TMATMUL(D& d, const A& a, const B& b) {
    TEXPANDS(d, 0);
    TMATMUL_ACC(d, d, a, b);
}

}  // namespace scalar

// Each API header specialises this with `Plain`, the scalar tile that holds a tile's valid region.
template <class Tile>
struct Traits;
template <class Tile>
using Plain = typename Traits<Tile>::Plain;
template <class Tile>
using Element = typename Plain<Tile>::Element;

// Each API header also defines these two, over its own description of memory.
template <Order order, int stride, class D, class T>
void TLOAD(D& d, const T* from);
template <Order order, int stride, class T, class S>
void TSTORE(T* to, S& s);

template <class S>
Plain<S> to_memory(S& s) {
    Plain<S> plain;
    tilec::TSTORE<kRowMajor, Plain<S>::cols>(plain.at[0], s);
    return plain;
}

inline int64_t to_memory(int64_t& index) { return index; }
inline Predicate to_memory(Predicate& predicate) { return predicate; }

template <class D>
void from_memory(D& d, const Plain<D>& plain) {
    tilec::TLOAD<kRowMajor, Plain<D>::cols>(d, plain.at[0]);
}

// Ends a tensor's life. No access may be moved past this, so its bytes can hold another type afterwards.
inline void release(const void* tensor) { __asm__ __volatile__("" : : "r"(tensor) : "memory"); }

}  // namespace tilec

// Composes the op NAME from TSTORE, its scalar loop and TLOAD.
#define TILEC_THROUGH_MEMORY(NAME)                           \
    template <class D, class... Operands>                    \
    void NAME(D& d, Operands&&... operands) {                \
        Plain<D> result;                                     \
        scalar::NAME(result, tilec::to_memory(operands)...); \
        tilec::from_memory(d, result);                       \
    }

// Composes the scalar op NAME from TEXPANDS and the op on two tiles.
#define TILEC_WITH_SCALAR(NAME, ON_TILES)     \
    template <class D>                        \
    void NAME(D& d, D& a, Element<D> value) { \
        D filled;                             \
        pto::TEXPANDS(filled, value);         \
        ON_TILES(d, a, filled);               \
    }

// Composes the op NAME down columns from its twin along rows, between two transposes.
#define TILEC_TRANSPOSED(NAME, TWIN)                             \
    template <class D, class S>                                  \
    void NAME(D& d, S& s) {                                      \
        Vec<Element<S>, Plain<S>::cols, Plain<S>::rows> operand; \
        Vec<Element<D>, Plain<D>::cols, Plain<D>::rows> result;  \
        tilec::TTRANS(operand, s);                               \
        TWIN(result, operand);                                   \
        tilec::TTRANS(d, result);                                \
    }
