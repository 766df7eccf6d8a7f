// Accesses to local L1 by a data-movement processor itself.
#pragma once

#include "api/dataflow/dataflow_api.h"

template <typename Word = uint32_t>
inline volatile tt_l1_ptr Word* l1_pointer(uint32_t address) {
    return reinterpret_cast<volatile tt_l1_ptr Word*>(address);
}

template <typename Word>
inline uint32_t l1_load(uint32_t address) {
    invalidate_l1_cache();
    return *l1_pointer<Word>(address);
}

// A store to L1 takes a while, and a push or a NoC command, which goes to a register, can overtake it. This waits
// for all stores so far, as the ISA documentation's BabyRISCV/MemoryOrdering.md says to: reading back one more sends
// them on their way, a load from L1 queues behind them, and an instruction that needs its value waits for that.
inline void l1_finish_stores() {
    volatile uint32_t last_stored = MEM_ZEROS_BASE;
    uint32_t word = l1_load<uint32_t>(last_stored);
    asm volatile("mv %0, %0" : "+r"(word) : : "memory");
}

template <typename Word>
inline void l1_store(uint32_t address, uint32_t value) {
    *l1_pointer<Word>(address) = value;
}

template <typename Word>
inline void l1_fill(uint32_t address, uint32_t size, uint32_t value) {
    constexpr uint32_t ones = static_cast<Word>(~0u);
    const uint32_t repeated = (value & ones) * (~0u / ones);
    const uint32_t end = address + size;
    for (; address < end && address % 4 != 0; address += sizeof(Word)) {
        *l1_pointer<Word>(address) = value;
    }
#pragma GCC unroll 4
    for (; address + 4 <= end; address += 4) {
        *l1_pointer(address) = repeated;
    }
    for (; address < end; address += sizeof(Word)) {
        *l1_pointer<Word>(address) = value;
    }
}

template <typename Word>
inline void l1_copy_words(uint32_t source, uint32_t target, uint32_t size) {
    for (uint32_t offset = 0; offset < size; offset += sizeof(Word)) {
        *l1_pointer<Word>(target + offset) = *l1_pointer<Word>(source + offset);
    }
}

// Copies in the widest words that the alignment allows.
inline void l1_copy(uint32_t source, uint32_t target, uint32_t size) {
    invalidate_l1_cache();
    const uint32_t alignment = source | target | size;
    if (alignment % 4 == 0) {
        l1_copy_words<uint32_t>(source, target, size);
    } else if (alignment % 2 == 0) {
        l1_copy_words<uint16_t>(source, target, size);
    } else {
        l1_copy_words<uint8_t>(source, target, size);
    }
}

// Replaces each bf16 value by 1 if it is NaN, and by 0 if not.
inline void l1_flag_nans(uint32_t address, uint32_t size) {
    constexpr uint16_t magnitude = 0x7FFF, infinity = 0x7F80, one = 0x3F80;
    invalidate_l1_cache();
    for (uint32_t index = 0; index < size / sizeof(uint16_t); ++index) {
        volatile tt_l1_ptr uint16_t& value = l1_pointer<uint16_t>(address)[index];
        value = (value & magnitude) > infinity ? one : 0;
    }
}

// Writes a bf16 tile whose elements are their own row (axis 0) or column (axis 1).
template <uint32_t axis>
inline void l1_iota(uint32_t address) {
    uint32_t bits = 0, increment = 0x3F80;
    for (uint32_t line = 0; line < 32; ++line) {
        for (uint32_t across = 0; across < 32; ++across) {
            const uint32_t row = axis == 0 ? line : across, column = axis == 0 ? across : line;
            l1_pointer<uint16_t>(address)[row / 16 * 512 + column / 16 * 256 + row % 16 * 16 + column % 16] = bits;
        }
        // Counts in bf16 with no float unit: the step from one whole number to the next halves at each power of two.
        if (line != 0 && (line & (line - 1)) == 0) {
            increment = 0x80 / line;
        }
        bits += increment;
    }
}
