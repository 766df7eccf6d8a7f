// Loaded ahead of ttnn 0.81.1, so that its runtime calls these definitions in place of its own.
// The wheel has no host headers: each declaration repeats just enough of a private one to get the same symbol.
#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace {
void (*report)(const char* kind, const void* data, size_t size, size_t x, size_t y, size_t address);

void report_text(const char* kind, const std::string& text, size_t x = 0, size_t y = 0, size_t address = 0) {
    if (report) report(kind, text.data(), text.size(), x, y, address);
}

struct CommandSeen {};
}  // namespace

extern "C" void tilec_report_to(decltype(report) callback) { report = callback; }

namespace ll_api {
struct memory {
    enum class Loading : uint8_t { DISCRETE, CONTIGUOUS, CONTIGUOUS_XIP };
};
}  // namespace ll_api

namespace tt {
struct xy_pair {
    size_t x, y;
};
struct cxy_pair {
    size_t x, y, chip;
};
namespace umd {
enum class IoOrdering : int {};
}

// Arguments, buffers and semaphores reach a core as writes to its L1.
struct Cluster {
    void write_core(const void*, uint32_t, cxy_pair, uint64_t, std::optional<umd::IoOrdering>) const;
    void write_core_immediate(const void*, uint32_t, cxy_pair, uint64_t) const;
};
void Cluster::write_core(const void* data, uint32_t size, cxy_pair core, uint64_t address, std::optional<umd::IoOrdering>) const {
    if (report) report("write", data, size, core.x, core.y, address);
}
void Cluster::write_core_immediate(const void* data, uint32_t size, cxy_pair core, uint64_t address) const {
    if (report) report("write", data, size, core.x, core.y, address);
}

// Nothing is compiled for RISC-V: a build ends once its command is known, and any binary stands for its result.
namespace jit_build {
std::string ensure_pch(const std::string&, const std::string&, const std::string&, const std::filesystem::path&, const std::filesystem::path&) {
    return "";
}
namespace utils {
bool exec_command(const std::vector<std::string>& command, const std::string&, const std::string& log) {
    std::ofstream{log};
    std::string words;
    for (const std::string& word : command) words += word + '\0';
    report_text("command", words);
    throw CommandSeen{};
}
}  // namespace utils
}  // namespace jit_build

namespace llrt {
using Update = std::function<void(ll_api::memory&)>;
const ll_api::memory& get_risc_binary(const std::string&, ll_api::memory::Loading, const Update&) {
    Dl_info self;
    dladdr(reinterpret_cast<void*>(get_risc_binary), &self);
    auto load = reinterpret_cast<decltype(&get_risc_binary)>(dlsym(RTLD_NEXT, self.dli_sname));
    return load(getenv("TILEC_STAND_IN_BINARY"), ll_api::memory::Loading::DISCRETE, nullptr);
}
}  // namespace llrt

namespace tt_metal {
struct IDevice;
struct JitBuildSettings;

struct JitBuildState {
    void compile_one(const std::string&, const JitBuildSettings*, size_t) const;
    void build(const JitBuildSettings*, std::span<const JitBuildState* const>) const;
};
void JitBuildState::build(const JitBuildSettings* kernel, std::span<const JitBuildState* const>) const {
    try {
        if (kernel) compile_one(std::string(getenv("TT_METAL_CACHE")) + "/", kernel, 0);
    } catch (CommandSeen) {
    }
}

struct Kernel {
    const std::string& get_full_kernel_name() const;
    bool is_on_logical_core(const xy_pair&) const;
};
namespace detail {
struct ProgramImpl {
    std::unordered_map<uint32_t, std::shared_ptr<Kernel>>& get_kernels(uint32_t core_type);
};
}  // namespace detail
struct Program {
    detail::ProgramImpl* impl;
};
namespace slow_dispatch {
void LaunchProgramAsync(IDevice&, Program&, bool force);
}
struct Buffer {
    uint32_t address() const;
    bool is_dram() const;
    uint32_t num_pages() const;
    uint64_t page_size() const;
    uint64_t aligned_size_per_bank() const;
};
namespace distributed {
struct MeshBuffer {
    bool is_allocated() const;
    Buffer* get_reference_buffer() const;
};
struct MeshCommandQueue;
struct MeshWorkload;
struct MeshDevice {
    std::vector<IDevice*> get_devices() const;
};
// A mock device would skip the launch, which `track_program` has made by now.
void EnqueueMeshWorkload(MeshCommandQueue&, MeshWorkload&, bool) {}
}  // namespace distributed

struct Shape;
struct MemoryConfig;
enum class DataType;
enum class Layout;
std::ostream& operator<<(std::ostream&, const Shape&);
std::ostream& operator<<(std::ostream&, const MemoryConfig&);
std::ostream& operator<<(std::ostream&, const DataType&);
std::ostream& operator<<(std::ostream&, const Layout&);

struct MeshTensor {
    MeshTensor(MeshTensor&&);
    bool is_valueless_after_move() const;
    const Shape& logical_shape() const;
    const MemoryConfig& memory_config() const;
    DataType dtype() const;
    Layout layout() const;
    const distributed::MeshBuffer& mesh_buffer() const;
};
// Each new tensor is moved into the object that ttnn hands out.
MeshTensor::MeshTensor(MeshTensor&& other) {
    static auto original = dlsym(RTLD_NEXT, "_ZN2tt8tt_metal10MeshTensorC1EOS1_");
    reinterpret_cast<void (*)(MeshTensor*, MeshTensor*)>(original)(this, &other);
    if (is_valueless_after_move() || !mesh_buffer().is_allocated()) return;
    const Buffer& buffer = *mesh_buffer().get_reference_buffer();
    std::ostringstream text;
    text << buffer.num_pages() << ' ' << buffer.page_size() << ' ' << buffer.aligned_size_per_bank() << ' ' << dtype()
         << ' ' << layout() << ' ' << logical_shape() << ' ' << memory_config();
    report_text("tensor", text.str(), buffer.is_dram(), 0, buffer.address());
}

// The host's data on its way to a tensor, for `FDMeshCommandQueue::write_shard_to_device`.
extern "C" bool _ZN2tt8tt_metal11distributed18FDMeshCommandQueue21write_shard_to_deviceERKNS1_10MeshBufferERKNS1_14MeshCoordinateEPKvRKSt8optionalINS0_12BufferRegionEESt4spanIKN4ttsl10StrongTypeIhNS0_14SubDeviceIdTagEEELm18446744073709551615EESt10shared_ptrINS0_12experimental12PinnedMemoryEEPKNS0_12CoreRangeSetE(
    void*, const distributed::MeshBuffer& memory, void*, const void* data, const std::optional<std::array<uint64_t, 2>>& part) {
    const Buffer& buffer = *memory.get_reference_buffer();
    uint64_t size = buffer.num_pages() * buffer.page_size();
    if (report) report("upload", data, !part || (*part)[1] == size ? size : 0, buffer.is_dram(), 0, buffer.address());
    return false;
}

// For `BankManager::allocate_buffer`. Tensors in DRAM get gaps between them, so that a page past the end of one
// cannot pass for a page of the next.
extern "C" uint64_t _ZN2tt8tt_metal11BankManager15allocate_bufferEmmbRKNS0_12CoreRangeSetESt8optionalIjEN4ttsl10StrongTypeIjNS0_14AllocatorIDTagEEERKSt6vectorISt4pairImmESaISD_EERKS5_ISt13unordered_setIjSt4hashIjESt8equal_toIjESaIjEEE(
    void* banks, uint64_t size, uint64_t page_size, bool bottom_up, void* grid, uint64_t shards, uint64_t id, void* taken, void* only) {
    static auto original = reinterpret_cast<uint64_t (*)(void*, uint64_t, uint64_t, bool, void*, uint64_t, uint64_t, void*, void*)>(dlsym(RTLD_NEXT, __func__));
    bool is_sharded = shards >> 32 & 1;
    return original(banks, size + (bottom_up && !is_sharded) * 32 * page_size, page_size, bottom_up, grid, shards, id, taken, only);
}

struct GraphTracker {
    void track_deallocate(Buffer*);
    void track_program(Program*, const IDevice*);
};
void GraphTracker::track_deallocate(Buffer* buffer) { report_text("free", "", buffer->is_dram(), 0, buffer->address()); }

void GraphTracker::track_program(Program* program, const IDevice* mesh) {
    slow_dispatch::LaunchProgramAsync(*reinterpret_cast<const distributed::MeshDevice*>(mesh)->get_devices()[0], *program, true);
    for (auto& [handle, kernel] : program->impl->get_kernels(0))
        for (size_t y = 0; y < 16; ++y)
            for (size_t x = 0; x < 16; ++x)
                if (kernel->is_on_logical_core({x, y})) report_text("kernel", kernel->get_full_kernel_name(), x, y);
    report_text("launch", "");
}
}  // namespace tt_metal
}  // namespace tt
