// Launches, device memory and the flags between a cube core and its vector cores: on a chip, and on a host.
#pragma once

#include "tilec_scalar.hpp"

#if defined(__CPU_SIM) || defined(__COSTMODEL)
#include <stdlib.h>
#include <string.h>

namespace tilec {

inline void* allocate(size_t bytes) { return malloc(bytes); }
inline const void* upload(const void* values, size_t) { return values; }
inline void copy(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }

}  // namespace tilec

#else
#include <acl/acl.h>
#include <runtime/rt.h>

namespace tilec {

// Every launch and copy goes to this stream. Set it before the first call, and synchronise it after.
inline aclrtStream stream = nullptr;

inline void* allocate(size_t bytes) {
    void* memory = nullptr;
    if (aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST) != ACL_SUCCESS) abort();
    return memory;
}

inline const void* upload(const void* values, size_t bytes) {
    void* memory = allocate(bytes);
    if (aclrtMemcpy(memory, bytes, values, bytes, ACL_MEMCPY_HOST_TO_DEVICE) != ACL_SUCCESS) abort();
    return memory;
}

inline void copy(void* to, const void* from, size_t bytes) {
    if (aclrtMemcpyAsync(to, bytes, from, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, stream) != ACL_SUCCESS) abort();
}

inline uint64_t flag_address() {
    uint64_t address = 0;
    uint32_t length = 0;
    if (rtGetC2cCtrlAddr(&address, &length) != 0) abort();
    return address;
}

}  // namespace tilec
#endif

#if defined(__CPU_SIM)
#include <condition_variable>
#include <mutex>
#include <thread>

namespace tilec {

struct Block {
    int64_t index;
    std::mutex mutex;
    std::condition_variable changed;
    int sets[2][2][16];  // By whether the cube waits, the vector core, and the id.
};

constexpr int kCube = -1;
inline thread_local Block* this_block;
inline thread_local int this_core;

inline int64_t block() { return this_block->index; }
inline int64_t subblock() { return this_core == 1; }
inline void start(uint64_t) {}

template <pipe_t>
void set_cross_flag(int id) {
    const std::lock_guard<std::mutex> lock(this_block->mutex);
    for (int vector : {0, 1})
        if (this_core == kCube || this_core == vector) ++this_block->sets[this_core != kCube][vector][id];
    this_block->changed.notify_all();
}

template <pipe_t>
void wait_cross_flag(int id) {
    std::unique_lock<std::mutex> lock(this_block->mutex);
    for (int vector : {0, 1}) {
        if (this_core != kCube && this_core != vector) continue;
        int& sets = this_block->sets[this_core == kCube][vector][id];
        this_block->changed.wait(lock, [&] { return sets > 0; });
        --sets;
    }
}

template <class Kernel, class... Tensors>
void launch(Kernel kernel, int blocks, Tensors... tensors) {
    for (int index = 0; index < blocks; ++index) {
        Block block{index, {}, {}, {}};
        const auto run = [&](int core) {
            this_block = &block, this_core = core;
            pto::NPUMemoryModel::Instance().Initialize(pto::NPUArch::TILEC_ARCH);
            kernel(0, tensors...);
        };
        std::thread cores[] = {std::thread(run, kCube), std::thread(run, 0), std::thread(run, 1)};
        for (std::thread& core : cores) core.join();
    }
}

}  // namespace tilec

#define TILEC_ON_CUBE if (tilec::this_core == tilec::kCube)
#define TILEC_ON_VECTOR if (tilec::this_core != tilec::kCube)
#define TILEC_LAUNCH(kernel, blocks, ...) tilec::launch(kernel, blocks, __VA_ARGS__)

#else
namespace tilec {

// The device compiler builds each kernel twice. The vendor's performance simulator runs both halves as one.
#if defined(__DAV_CUBE__) || defined(__COSTMODEL)
constexpr bool kOnCube = true;
#else
constexpr bool kOnCube = false;
#endif
#if defined(__DAV_VEC__) || defined(__COSTMODEL)
constexpr bool kOnVector = true;
#else
constexpr bool kOnVector = false;
#endif

AICORE inline int64_t block() { return get_block_idx(); }
AICORE inline int64_t subblock() { return get_subblockid(); }
AICORE inline void start(uint64_t flags) { set_ffts_base_addr(flags); }

// On A5 the cube has a flag for each vector core. On A2 and A3 one message reaches both.
template <pipe_t pipe>
AICORE inline void set_cross_flag(int id) {
#ifdef PTO_NPU_ARCH_A5
    set_intra_block(pipe, id);
    if constexpr (kOnCube) set_intra_block(pipe, id + 16);
#elif defined(PTO_NPU_ARCH_A2A3)
    ffts_cross_core_sync(pipe, pto::getFFTSMsg(FFTS_MODE_VAL, id));
#endif
}

template <pipe_t pipe>
AICORE inline void wait_cross_flag(int id) {
#ifdef PTO_NPU_ARCH_A5
    wait_intra_block(pipe, id);
    if constexpr (kOnCube) wait_intra_block(pipe, id + 16);
#elif defined(PTO_NPU_ARCH_A2A3)
    wait_flag_dev(id);
#endif
}

}  // namespace tilec

#define TILEC_ON_CUBE if constexpr (tilec::kOnCube)
#define TILEC_ON_VECTOR if constexpr (tilec::kOnVector)
#ifdef __COSTMODEL
#include <pto/costmodel/perf_sim/launch.hpp>
#define TILEC_LAUNCH(kernel, blocks, ...) LAUNCH_KERNEL(kernel, , (blocks, nullptr, nullptr), 0, __VA_ARGS__)
#else
#define TILEC_LAUNCH(kernel, blocks, ...) \
    kernel<<<blocks, nullptr, tilec::stream>>>(tilec::flag_address(), __VA_ARGS__)
#endif
#endif
