// For a compute kernel that might not fit: its commonest calls are compiled once each, and not inlined.
// A lower level of optimisation would save as much, but some of the vendor's headers then fail to build.
#pragma once

#include "api/compute/common.h"

#define ONCE [[gnu::noinline, gnu::noclone, gnu::flatten, maybe_unused]] static void
namespace compact {
ONCE cb_reserve_back(uint32_t buffer, uint32_t pages) { ::cb_reserve_back(buffer, pages); }
ONCE cb_push_back(uint32_t buffer, uint32_t pages) { ::cb_push_back(buffer, pages); }
ONCE cb_wait_front(uint32_t buffer, uint32_t pages) { ::cb_wait_front(buffer, pages); }
ONCE cb_pop_front(uint32_t buffer, uint32_t pages) { ::cb_pop_front(buffer, pages); }
ONCE tile_regs_commit() { ::tile_regs_commit(); }
ONCE tile_regs_release() { ::tile_regs_release(); }
ONCE pack_reconfig_data_format(uint32_t buffer) { ::pack_reconfig_data_format(buffer); }
template <bool at_tile = false>
ONCE pack_tile(uint32_t slot, uint32_t buffer, uint32_t tile = 0) { ::pack_tile<at_tile>(slot, buffer, tile); }
}  // namespace compact
#undef ONCE

#define cb_reserve_back compact::cb_reserve_back
#define cb_push_back compact::cb_push_back
#define cb_wait_front compact::cb_wait_front
#define cb_pop_front compact::cb_pop_front
#define tile_regs_commit compact::tile_regs_commit
#define tile_regs_release compact::tile_regs_release
#define pack_reconfig_data_format compact::pack_reconfig_data_format
#define pack_tile compact::pack_tile
