// Reads tables and then cores, runs a kernel once for each core, and writes the events and then their sites.
//
// The kernel is built with the hooks of ThreadSanitizer and SanitizerCoverage, which this file supplies, so it sees
// every load, store and comparison. Bytes that the kernel did not write itself are data. If it loads any, it runs
// again on other data: whatever comes out differently depends on them.
#include "tracer.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr uintptr_t L1_END = 0x200000, REGISTERS = 0xF0000000;
constexpr uint32_t SITES = 1 << 16, FRAMES = 32, OBSERVATIONS = 1 << 28;
constexpr uint32_t CONSTANT = 0, COMPUTED = 1, ADDED = 2;  // the source of a store that copies nothing

// A call stack, and what happens there.
struct Site {
    uint64_t key;
    const char *label, *signature;
    uint32_t parent, arity, depth;
    uintptr_t frames[FRAMES];
};

// What the runs of one core leave to one another.
struct Shared {
    Site sites[SITES];
    uint32_t length, observed, failure, cause, dependence, dependence_at;
    uint32_t observations[OBSERVATIONS];
    uint32_t events[];
}* shared;

tilec::Core core;
uint32_t capacity, trial, length, observed, parent;
bool has_data;
void** outermost;

// A byte is known if it was written or made up in this epoch, or if it is a table's.
constexpr uint32_t FOR_GOOD = UINT32_MAX;
uint32_t epoch = 1, known_at[L1_END];
bool knows_any, knows_tables;
struct Access {
    uint32_t address, size, event, value;
} loaded, stored;

// Bytes of constant tables, by where they can be had from and their offset there.
std::map<std::pair<uint32_t, uint32_t>, std::string> tables;

uint64_t mixed(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

uint32_t site_at(const char* label, const char* signature, uint32_t arity, void** frame, uintptr_t pc = 0) {
    Site site;
    site.key = mixed(uintptr_t(label), parent), site.depth = 0;
    if (pc) site.frames[site.depth++] = pc + 1;
    for (void** last = reinterpret_cast<void**>(L1_END); frame > last && frame < outermost && site.depth < FRAMES;) {
        site.frames[site.depth++] = uintptr_t(frame[1]);
        last = frame, frame = static_cast<void**>(frame[0]);
    }
    for (uint32_t at = 0; at < site.depth; ++at) site.key = mixed(site.key, site.frames[at]);
    for (uint32_t probe = 0; probe < SITES; ++probe) {
        uint32_t number = 1 + (site.key + probe) % (SITES - 1);
        if (!shared->sites[number].label) {
            site.label = label, site.signature = signature, site.parent = parent, site.arity = arity;
            shared->sites[number] = site;
        }
        if (shared->sites[number].key == site.key) return number;
    }
    _exit(2);
}

#define FRAME static_cast<void**>(__builtin_frame_address(0))

[[noreturn]] void fail(const char* label, uint32_t cause, void** frame, uintptr_t pc = 0) {
    if (trial) {
        shared->dependence = site_at("data", "", 0, frame, pc), shared->dependence_at = length;
    } else {
        shared->failure = site_at(label, "", 1, frame, pc), shared->cause = cause;
    }
    _exit(0);
}

// Something that must be the same whatever the data.
void observe(uint64_t value) {
    if (!has_data) return;
    uint32_t hash = mixed(1, value);
    if (!trial) {
        if (observed == OBSERVATIONS) fail("runaway", 0, FRAME);
        shared->observations[observed] = hash, shared->observed = observed + 1;
    } else if (observed == shared->observed) {
        _exit(0);
    } else if (shared->observations[observed] != hash) {
        fail("data", 0, FRAME);
    }
    ++observed;
}

uint32_t width_of(Access access) { return (access.address | access.size) % 4 ? 2 - (access.address | access.size) % 2 : 4; }

uint32_t value_at(uintptr_t address, uint32_t width) {
    uint32_t value = 0;
    for (uint32_t at = 0; at < width; ++at) value |= reinterpret_cast<uint8_t*>(address)[at] << 8 * at;
    return value;
}

// A hook runs before its store, so the value is read at the next one.
void finish_store() {
    uint32_t width = width_of(stored), *event = shared->events + stored.event;
    for (uint32_t offset = 0; offset < stored.size; offset += width, event += 5) {
        uint32_t value = value_at(stored.address + offset, width), from = loaded.address + offset;
        bool is_copy = loaded.size == stored.size && loaded.address != stored.address && value == value_at(from, width);
        uint32_t source = value == event[3] ? CONSTANT : is_copy ? from : COMPUTED;
        if (source == COMPUTED && loaded.address == stored.address && value - loaded.value == event[3]) source = ADDED;
        if (!trial) event[3] = value;
        if (trial) event[4] = trial == 1 || source == event[4] ? source : COMPUTED;
    }
    stored.size = 0;
}

uint32_t append(const char* label, const char* signature, tilec::Words words) {
    finish_store();
    if (length + 1 + words.size() > capacity) fail("runaway", 0, FRAME);
    uint32_t site = site_at(label, signature, words.size(), FRAME);
    uint64_t hash = site;
    for (uint32_t word : words) hash = mixed(hash, word);
    observe(hash);
    if (!trial) shared->events[length] = site, std::copy(words.begin(), words.end(), shared->events + length + 1);
    length += 1 + words.size();
    if (!trial) shared->length = length;
    return site;
}

// Zeros at first. The second trial inverts the first, so that every bit varies.
uint8_t data_at(uint32_t address) {
    uint8_t byte = 1 + mixed(mixed(trial / 3 + 1, address), epoch) % 254;
    return trial == 0 ? 0 : trial == 2 ? ~byte : byte;
}

bool in_l1(const void* pointer) {
    uintptr_t address = uintptr_t(pointer);
    if (address < tilec::SEMAPHORES || (address >= REGISTERS && address <= UINT32_MAX)) tilec::give_up("register", {uint32_t(address)});
    if (address >= L1_END) observe(address);  // Data may index one of the kernel's own arrays.
    return address < L1_END;
}

// An argument that the host has not sent is whatever an earlier launch left there.
void load_argument(const void* pointer) {
    auto* word = static_cast<uint32_t*>(const_cast<void*>(pointer));
    auto is_unsent = [&](auto& words, uint32_t sent) { return word >= words + sent && word < std::end(words); };
    if (!is_unsent(core.arguments, core.sent) && !is_unsent(core.common_arguments, core.common_sent)) return;
    for (uint32_t at = 0; at < 4; ++at) reinterpret_cast<uint8_t*>(word)[at] = data_at(uintptr_t(word) + at);
    has_data = true;
}

void load(const void* pointer, size_t size) {
    if (!size || !in_l1(pointer)) return load_argument(pointer);
    uint32_t address = uintptr_t(pointer);
    append("load", "", {address, uint32_t(size)});
    for (uintptr_t at = address; at < std::min(address + size, L1_END); ++at) {
        if (known_at[at] >= epoch && at >= tilec::SEMAPHORES + 256) continue;
        *reinterpret_cast<uint8_t*>(at) = data_at(at), known_at[at] = epoch, has_data = true;
    }
    loaded = {address, uint32_t(size), 0, value_at(address, std::min<size_t>(size, 4))}, knows_any = true;
}

void store(const void* pointer, size_t size) {
    if (!size || !in_l1(pointer)) return;
    Access access{uint32_t(uintptr_t(pointer)), uint32_t(std::min(size, L1_END - uintptr_t(pointer))), length};
    for (uint32_t offset = 0, width = width_of(access); offset < access.size; offset += width)
        append("store", "", {access.address + offset, width, 0, CONSTANT});
    std::fill_n(known_at + access.address, access.size, epoch);
    stored = access, knows_any = true;
}

// On RISC-V a division by zero gives all ones, and leaves the dividend as its remainder. Idle cores often do one.
bool skip_division(gregset_t& registers) {
    auto* code = reinterpret_cast<uint8_t*>(registers[REG_RIP]);
    code += (*code & 0xF0) == 0x40;
    if (*code++ != 0xF7) return false;
    uint8_t mode = *code >> 6, base = *code++ & 7;
    if (mode != 3 && base == 4) base = *code++ & 7;
    code += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    registers[REG_RDX] = registers[REG_RAX], registers[REG_RAX] = -1, registers[REG_RIP] = greg_t(code);
    return true;
}

void on_signal(int signal, siginfo_t*, void* context) {
    auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    if (signal == SIGFPE && skip_division(registers)) return;
    fail(signal == SIGXCPU ? "runaway" : "crash", signal, reinterpret_cast<void**>(registers[REG_RBP]), registers[REG_RIP]);
}

// In a process of its own, so that each run starts with fresh globals.
void run_trial(rlim_t seconds) {
    int status;
    if (pid_t child = fork()) {
        if (waitpid(child, &status, 0) != child || status) exit(1);
        return;
    }
    rlimit limit{seconds, seconds + 1};
    setrlimit(RLIMIT_CPU, &limit);
    outermost = FRAME;
    tilec::run(core);
    finish_store();
    observe(0);
    _exit(0);
}

}  // namespace

void tilec::record(const char* label, Words words) { append(label, "", words); }

void tilec::give_up(const char* label, Words words) {
    append(label, "", words);
    _exit(0);
}

void tilec::forget(uint32_t address, uint32_t size) {
    if ((knows_any || knows_tables) && address < L1_END) std::fill_n(known_at + address, std::min<uintptr_t>(size, L1_END - address), 0);
}

void tilec::forget() { ++epoch, knows_any = false; }

void tilec::learn(uint32_t source, uint32_t offset, uint32_t address, uint32_t size) {
    if (address < SEMAPHORES || uintptr_t(address) + size > L1_END) return;
    for (auto table = tables.lower_bound({source, offset + size}); table != tables.begin();) {
        auto& [key, bytes] = *--table;
        if (key.first != source || key.second + bytes.size() <= offset) break;
        uint32_t start = std::max(key.second, offset), count = std::min<size_t>(key.second + bytes.size(), offset + size) - start;
        memcpy(reinterpret_cast<void*>(address + start - offset), bytes.data() + (start - key.second), count);
        std::fill_n(known_at + address + start - offset, count, FOR_GOOD);
        knows_tables = true;
    }
}

void tilec::pass_on(uint32_t buffer, uint32_t offset, uint32_t address, uint32_t size) {
    for (uint32_t at = 0; knows_tables && at + 4 <= size && address + at + 4 <= L1_END; at += 4)
        if (std::count(known_at + address + at, known_at + address + at + 4, FOR_GOOD) == 4)
            record("table", {buffer, offset + at, value_at(address + at, 4)});
}

tilec::Call::Call(const char* label, const char* signature, Words words) : outer(parent) { parent = append(label, signature, words); }
tilec::Call::~Call() { parent = outer; }

extern "C" {
#define ACCESS_HOOKS(size)                                    \
    void __tsan_read##size(void* at) { load(at, size); }      \
    void __tsan_write##size(void* at) { store(at, size); }
ACCESS_HOOKS(1) ACCESS_HOOKS(2) ACCESS_HOOKS(4) ACCESS_HOOKS(8) ACCESS_HOOKS(16)
void __tsan_read_range(void* at, size_t size) { load(at, size); }
void __tsan_write_range(void* at, size_t size) { store(at, size); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void*, void*) {}
void __tsan_atomic_thread_fence(int) {}
void __tsan_atomic_signal_fence(int) {}

void* tilec_memmove(void* target, const void* source, size_t size) {
    load(source, size), store(target, size);
    return memmove(target, source, size);
}
void* tilec_memset(void* target, int byte, size_t size) {
    store(target, size);
    return memset(target, byte, size);
}
int tilec_memcmp(const void* lhs, const void* rhs, size_t size) {
    load(lhs, size), load(rhs, size);
    for (size_t at = 0; at < size; ++at) observe(static_cast<const uint8_t*>(lhs)[at] - static_cast<const uint8_t*>(rhs)[at]);
    return memcmp(lhs, rhs, size);
}

#define COMPARISON_HOOK(name, Type) \
    void __sanitizer_cov_trace_##name(Type lhs, Type rhs) { observe(mixed(mixed(1, lhs), rhs)); }
COMPARISON_HOOK(cmp1, uint8_t) COMPARISON_HOOK(const_cmp1, uint8_t)
COMPARISON_HOOK(cmp2, uint16_t) COMPARISON_HOOK(const_cmp2, uint16_t)
COMPARISON_HOOK(cmp4, uint32_t) COMPARISON_HOOK(const_cmp4, uint32_t)
COMPARISON_HOOK(cmp8, uint64_t) COMPARISON_HOOK(const_cmp8, uint64_t)
void __sanitizer_cov_trace_cmpd(double lhs, double rhs) {
    __sanitizer_cov_trace_cmp8(__builtin_bit_cast(uint64_t, lhs), __builtin_bit_cast(uint64_t, rhs));
}
void __sanitizer_cov_trace_cmpf(float lhs, float rhs) { __sanitizer_cov_trace_cmpd(lhs, rhs); }
void __sanitizer_cov_trace_switch(uint64_t value, void*) { observe(value); }
}

// Arguments: the most words of events, and the most seconds, for one core.
int main(int, char** arguments) {
    capacity = atol(arguments[1]);
    constexpr int ACCESS = PROT_READ | PROT_WRITE, LAZY = MAP_ANONYMOUS | MAP_NORESERVE;
    shared = static_cast<Shared*>(mmap(nullptr, sizeof(Shared) + 4 * size_t(capacity), ACCESS, LAZY | MAP_SHARED, -1, 0));
    void* l1 = mmap(reinterpret_cast<void*>(tilec::SEMAPHORES), L1_END - tilec::SEMAPHORES, ACCESS, LAZY | MAP_PRIVATE | MAP_FIXED, -1, 0);
    if (shared == MAP_FAILED || l1 == MAP_FAILED) return perror("mmap"), 1;

    static char spare_stack[1 << 16];
    stack_t stack{spare_stack, 0, sizeof spare_stack};
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGXCPU}) sigaction(signal, &action, nullptr);

    FILE* output = fdopen(dup(1), "w");
    dup2(2, 1);
    auto put = [&](const uint32_t* words, uint32_t count) { fwrite(words, 4, count, output); };
    for (uint32_t head[3]; fread(head, sizeof head, 1, stdin) && head[2];) {
        std::string& bytes = tables[{head[0], head[1]}] = std::string(head[2], 0);
        fread(bytes.data(), head[2], 1, stdin);
    }
    for (bool has_failed = false; !has_failed && fread(&core, sizeof core, 1, stdin);) {
        shared->length = shared->observed = shared->failure = shared->dependence = 0;
        for (trial = 0; trial == 0 || (trial <= 3 && shared->observed && !shared->dependence); ++trial) run_trial(atol(arguments[2]));
        // What goes wrong on made-up data is no fault of the kernel's.
        uint32_t at = shared->dependence ? shared->dependence_at : shared->failure ? 0 : shared->length;
        uint32_t rest = shared->failure ? 0 : shared->length - at, note[] = {shared->dependence ?: shared->failure, shared->cause};
        uint32_t noted = shared->dependence ? 1 : shared->failure ? 2 : 0, total = at + noted + rest;
        put(&total, 1), put(shared->events, at), put(note, noted), put(shared->events + at, rest);
        has_failed = noted == 2;
    }
    uint32_t end = UINT32_MAX;
    put(&end, 1);
    for (const Site& site : shared->sites) {
        if (!site.label) continue;
        fprintf(output, "%ld\t%u\t%u\t%s\t%s\t", &site - shared->sites, site.parent, site.arity, site.label, site.signature);
        for (uint32_t at = 0; at < site.depth; ++at) fprintf(output, "%lx ", site.frames[at] - 1);
        fputc('\n', output);
    }
    return fclose(output);
}
