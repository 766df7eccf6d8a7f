// What a kernel that is built for the host calls to record its events.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>

namespace tilec {

using Words = std::initializer_list<uint32_t>;

// One core's part in a launch, as `tracing.py` packs it.
struct Core {
    uint32_t row, column, rows, columns, xs[16], ys[16];
    uint32_t buffers[64][4];
    uint32_t sent, common_sent, arguments[4096], common_arguments[4096];
};

// Their real place is lower than some systems let a process map.
constexpr uint32_t SEMAPHORES = 0x10000;

void run(Core& core);
void record(const char* label, Words words = {});
[[noreturn]] void give_up(const char* label, Words words = {});
// From now on these bytes of L1, or all of it, may hold anything.
void forget(uint32_t address, uint32_t size);
void forget();
// These bytes of L1 come from `offset` in a node's memory or a buffer's stream, and so may be part of a constant table.
void learn(uint32_t source, uint32_t offset, uint32_t address, uint32_t size);
// Records the words of tables among these bytes, which are pushed at `offset` in the stream of a buffer.
void pass_on(uint32_t buffer, uint32_t offset, uint32_t address, uint32_t size);

// An event that lasts as long as this object, and is the parent of those that happen meanwhile.
struct Call {
    Call(const char* label, const char* signature, Words words);
    ~Call();
    uint32_t outer;
};

template <typename T>
constexpr uint32_t word(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
        return __builtin_bit_cast(uint32_t, float(value));
    } else if constexpr (requires { uint32_t(value); }) {
        return uint32_t(value);
    } else if constexpr (requires { value.get_mode(); }) {
        return uint32_t(value.get_mode());
    } else {
        return 0;
    }
}

// Stands for a routine of the low-level library, which is not built.
template <auto... parameters, typename... Arguments>
void routine(const char* label, Arguments... arguments) {
    Call call(label, __PRETTY_FUNCTION__, {word(arguments)...});
}

void queue(const char* label, uint32_t buffer, uint32_t pages, bool is_back, bool is_claim);
uint32_t front_address(uint32_t buffer, uint32_t page);
template <typename Word>
Word front_word(uint32_t buffer, uint32_t page, uint32_t word) {
    return reinterpret_cast<volatile Word*>(front_address(buffer, page))[word];
}

uint32_t& noc_register(uint32_t noc, uint32_t command_buffer, uint32_t address);
void set_noc_register(uint32_t noc, uint32_t command_buffer, uint32_t address, uint32_t value);
inline uint32_t destinations;
// A barrier compares the hardware's count of transfers with one that the kernel keeps.
void check_counts(uint32_t noc, bool reads);

}  // namespace tilec

// x86 needs no fences, and lacks this spelling.
asm(".macro fence operands:vararg\n.endm");
