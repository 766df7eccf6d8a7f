// Transfers that are posted, or carry a transaction id. The id stays in a register, so each call puts back 0.
#pragma once

#include "api/dataflow/dataflow_api.h"

// An id counts its packets in flight in one byte, so half of that is kept free.
inline void noc_wait_for_room(uint32_t id, uint8_t noc) {
    while (noc_available_transactions(noc, id) <= NOC_MAX_TRANSACTION_ID_COUNT / 2) {
    }
}

inline void noc_async_read_with_id(uint64_t source, uint32_t target, uint32_t size, uint32_t id, uint8_t noc = noc_index) {
    noc_wait_for_room(id, noc);
    noc_async_read_set_trid(id, noc);
    noc_async_read(source, target, size, noc);
    noc_async_read_set_trid(0, noc);
}

inline void noc_async_write_with_id(uint32_t source, uint64_t target, uint32_t size, uint32_t id, uint8_t noc = noc_index) {
    noc_wait_for_room(id, noc);
    noc_async_write_set_trid(id, noc);
    noc_async_write(source, target, size, noc);
    noc_async_write_set_trid(0, noc);
}

inline void noc_async_write_posted(uint32_t source, uint64_t target, uint32_t size, uint8_t noc = noc_index) {
    noc_async_write<NOC_MAX_BURST_SIZE + 1, true, /*posted=*/true>(source, target, size, noc);
}
