// What an Ascend kernel needs beside the vendor's ops: tile types, cores, flags between them, and launches.
//
// With -DPTO_HOST_SIM=1 it builds against the vendor's CPU simulator, where each core of a block is a thread.
#pragma once

#if defined(PTO_HOST_SIM) && !defined(__CPU_SIM)
#define __CPU_SIM
#endif

#include <cstddef>
#include <cstdint>
#include <pto/pto-inst.hpp>

#include "tilec_launch.hpp"

namespace tilec {

enum class Arch { A2A3, A5 };

// The pipe finishes its ops before it starts another. A5 has no such barrier for the pipes that compute.
template <pipe_t pipe>
AICORE inline void barrier() {
    if constexpr (Arch::TILEC_ARCH != Arch::A5 || (pipe != PIPE_V && pipe != PIPE_M)) pipe_barrier(pipe);
}

// Tiles of R x C elements, of which VR x VC are valid. In L0 the cube expects just the fractals that those touch.
template <class T, int R, int C, int VR = R, int VC = C>
using Vec = pto::Tile<pto::TileType::Vec, T, R, C, pto::BLayout::RowMajor, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using Column = pto::Tile<pto::TileType::Vec, T, R, C, pto::BLayout::ColMajor, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using Mat = pto::Tile<pto::TileType::Mat, T, R, C, pto::BLayout::ColMajor, VR, VC, pto::SLayout::RowMajor>;
template <class T, int R, int C, int VR = R, int VC = C>
using MatByColumns = pto::Tile<pto::TileType::Mat, T, R, C, pto::BLayout::RowMajor, VR, VC, pto::SLayout::ColMajor>;
template <class T, int R, int C, int VR = R, int VC = C>
using Left = pto::TileLeftCompact<T, R, C, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using Right = pto::TileRightCompact<T, R, C, VR, VC>;
template <class T, int R, int C, int VR = R, int VC = C>
using Acc = pto::TileAccCompact<T, R, C, VR, VC>;

template <Order order, int stride, class T, class Tile>
using Global = std::conditional_t<
    order == kRowMajor,
    pto::GlobalTensor<T, pto::Shape<1, 1, 1, Tile::ValidRow, Tile::ValidCol>, pto::Stride<1, 1, 1, stride, 1>>,
    pto::GlobalTensor<T, pto::Shape<1, 1, 1, Tile::ValidRow, Tile::ValidCol>, pto::Stride<1, 1, 1, 1, stride>,
                      pto::Layout::DN>>;

template <Order order, int stride, class D, class T>
AICORE inline void load(D& d, const __gm__ T* from) {
    Global<order, stride, T, D> memory(const_cast<__gm__ T*>(from));
    pto::TLOAD(d, memory);
}

template <Order order, int stride, class T, class S>
AICORE inline void store(__gm__ T* to, S& s) {
    Global<order, stride, T, S> memory(to);
    pto::TSTORE(memory, s);
}

// An f32 operand that is transposed on its way to L0 has its K padded to 16, not 8, and the cube must be told.
template <class D, class S>
AICORE inline void extract(D& d, S& s, int row, int column) {
    if constexpr (sizeof(typename D::DType) == 4 && D::Loc == pto::TileType::Left) d.SetKAligned(S::isRowMajor);
    pto::TEXTRACT(d, s, row, column);
}

// The ops below take the address of the scratch that lies above all Vec tiles.

template <class D, class S>
AICORE inline void row_sum(D& d, S& s, int scratch) {
    S partial;
    pto::TASSIGN(partial, scratch);
    pto::TROWSUM(d, s, partial);
}

template <class D, class S>
AICORE inline void row_max(D& d, S& s, int scratch) {
    S partial;
    pto::TASSIGN(partial, scratch);
    pto::TROWMAX(d, s, partial);
}

template <class D, class S>
AICORE inline void transpose(D& d, S& s, int scratch) {
    constexpr int side = sizeof(typename S::DType) == 1 ? 32 : 16;
    Vec<typename S::DType, S::Cols, (S::Rows + side - 1) / side * side> turned;
    pto::TASSIGN(turned, scratch);
    pto::TTRANS(d, s, turned);
}

// A comparison gives a bit for each element, and a selection takes those.
template <class D>
struct Selection {
    using T = typename D::DType;
    static constexpr int mask_bytes = (D::Cols + 255) / 256 * 32;
    D zeros;
    Vec<uint8_t, D::Rows, mask_bytes, D::ValidRow, (D::ValidCol + 7) / 8> mask;
    Vec<uint32_t, 1, 16> pointer;

    AICORE explicit Selection(int scratch) {
        const int masks = scratch + D::Rows * D::Cols * sizeof(T);
        pto::TASSIGN(zeros, scratch);
        pto::TASSIGN(mask, masks);
        pto::TASSIGN(pointer, masks + D::Rows * mask_bytes);
        pto::TEXPANDS(zeros, T(0));
        barrier<PIPE_V>();
    }
};

template <class D>
AICORE inline void compare(D& d, D& a, D& b, pto::CmpMode mode, int scratch) {
    Selection<D> it(scratch);
    pto::TCMP(it.mask, a, b, mode);
    pto::TEXPANDS(d, typename D::DType(1));
    barrier<PIPE_V>();
    pto::TSEL(d, it.mask, d, it.zeros, it.pointer);
}

template <class D>
AICORE inline void select(D& d, D& condition, D& a, D& b, int scratch) {
    Selection<D> it(scratch);
    pto::TCMP(it.mask, condition, it.zeros, pto::CmpMode::EQ);
    barrier<PIPE_V>();
    pto::TSEL(d, it.mask, b, a, it.pointer);
}

// It is the scalar unit that counts, so it takes its place among the vector pipe's ops.
template <class D>
AICORE inline void count(D& d, int64_t start) {
    set_flag(PIPE_V, PIPE_S, EVENT_ID0);
    wait_flag(PIPE_V, PIPE_S, EVENT_ID0);
    pto::TCI<D, typename D::DType, 0>(d, typename D::DType(start));
    set_flag(PIPE_S, PIPE_V, EVENT_ID0);
    wait_flag(PIPE_S, PIPE_V, EVENT_ID0);
}

// Into integers, floats truncate and saturate. Into floats, all round to nearest even.
template <class D, class S>
AICORE inline void convert(D& d, S& s) {
    if constexpr (std::is_integral_v<typename D::DType>) {
        pto::TCVT(d, s, pto::RoundMode::CAST_TRUNC, pto::SaturationMode::ON);
    } else {
        constexpr bool is_exact = sizeof(typename D::DType) > sizeof(typename S::DType);
        pto::TCVT(d, s, is_exact ? pto::RoundMode::CAST_NONE : pto::RoundMode::CAST_RINT);
    }
}

}  // namespace tilec
