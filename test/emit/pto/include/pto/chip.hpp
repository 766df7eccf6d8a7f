// What a stand-in for an Ascend core needs beside its ops: buffers, flags, and the types that each op takes.
#pragma once

#include <assert.h>
#include <stdint.h>

#include <limits>
#include <string_view>
#include <type_traits>
#include <vector>

#define __global__
#define __gm__
#define AICORE

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX };
enum event_t : int { EVENT_ID0 };

namespace pto {

#ifdef STAND_IN_A5
constexpr bool kA5 = true;
#else
constexpr bool kA5 = false;
#endif

// By TileType: Vec, Mat, Left, Right and Acc.
constexpr size_t capacities[] = {(kA5 ? 256 : 192) << 10, 512 << 10, 64 << 10, 64 << 10, (kA5 ? 256 : 128) << 10};

enum class NPUArch { A2A3, A5 };

struct NPUMemoryModel {
    static NPUMemoryModel& Instance() {
        thread_local NPUMemoryModel core;
        return core;
    }
    void Initialize(NPUArch arch) {
        assert(kA5 == (arch == NPUArch::A5));
        for (int where = 0; where < 5; ++where) buffers[where].assign(capacities[where], 0xFF);
    }
    ~NPUMemoryModel() { assert(flags_set == 0 && "a kernel must clear its flags"); }
    void turn(pipe_t from, pipe_t to, int id, bool on) {
        assert(from != to && 0 <= id && id < 8 && flags[from][to][id] != on && "sets and waits must alternate");
        flags[from][to][id] = on;
        flags_set += on ? 1 : -1;
    }
    std::vector<unsigned char> buffers[5];
    bool flags[7][7][8] = {};
    int flags_set = 0;
};

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

// Beyond f16 and f32, only what tilec may use.
template <class T>
constexpr bool takes(std::string_view op) {
    const auto is = [op](std::string_view list) { return list.find(op) != list.npos; };
    if (is_one_of<T, half, float>) return true;
    if (is("TEXP TLOG TSQRT TRSQRT TRECIP TDIVS") || op == "TROWEXPANDDIV") return false;
    return std::is_same_v<T, int32_t> ? kA5 || op != "TABS" : std::is_same_v<T, int16_t> && !is("TABS TRELU TCMP");
}

template <class From, class To>
constexpr bool converts =
    (is_one_of<From, float> && is_one_of<To, half, bfloat16_t, int16_t, int32_t>) ||
    (is_one_of<From, half> && is_one_of<To, float, int32_t, int16_t, int8_t, uint8_t>) ||
    (is_one_of<From, bfloat16_t> && is_one_of<To, float, int32_t>) ||
    (is_one_of<From, int32_t, int16_t> && is_one_of<To, float>) ||
    (is_one_of<From, int16_t, int8_t, uint8_t> && is_one_of<To, half>) ||
    (kA5 && is_one_of<From, bfloat16_t> && is_one_of<To, half>) ||
    (kA5 && is_one_of<From, int8_t, int16_t> && is_one_of<To, int16_t, int32_t>);

}  // namespace pto

inline void set_flag(pipe_t from, pipe_t to, event_t id) { pto::NPUMemoryModel::Instance().turn(from, to, id, true); }
inline void wait_flag(pipe_t from, pipe_t to, event_t id) { pto::NPUMemoryModel::Instance().turn(from, to, id, false); }
inline void pipe_barrier(pipe_t pipe) { assert(!pto::kA5 || (pipe != PIPE_V && pipe != PIPE_M)); }
