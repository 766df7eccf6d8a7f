// NoC addresses of other cores, from their logical rows and columns.
#pragma once

#include "api/dataflow/dataflow_api.h"

// The coordinates have gaps, which differ from card to card, so the host defines them.
constexpr uint8_t noc_x_of_column[] = {NOC_X_OF_COLUMNS};
constexpr uint8_t noc_y_of_row[] = {NOC_Y_OF_ROWS};

// Cards translate coordinates, so that both NoCs share one system. A simulator of Wormhole may not, and then NoC 1
// counts from the opposite corner. The host's numbers tell which, as not every simulator sets the NoC's own flag.
inline bool noc_is_mirrored(uint8_t noc) { return noc == 1 && noc_x_of_column[0] < VIRTUAL_TENSIX_START_X; }

inline uint32_t noc_x_at(uint32_t column, uint8_t noc) {
    return noc_is_mirrored(noc) ? noc_size_x - 1 - noc_x_of_column[column] : noc_x_of_column[column];
}

inline uint32_t noc_y_at(uint32_t row, uint8_t noc) {
    return noc_is_mirrored(noc) ? noc_size_y - 1 - noc_y_of_row[row] : noc_y_of_row[row];
}

inline uint64_t on_core(uint32_t row, uint32_t column, uint32_t address, uint8_t noc = noc_index) {
    return get_noc_addr(noc_x_at(column, noc), noc_y_at(row, noc), address, noc);
}

// The rectangle excludes row_end and column_end. NoC 1 runs backwards, so it starts at the far corner.
inline uint64_t on_cores(
    uint32_t row, uint32_t row_end, uint32_t column, uint32_t column_end, uint32_t address, uint8_t noc = noc_index) {
    const uint32_t top = noc_y_at(row, noc), bottom = noc_y_at(row_end - 1, noc);
    const uint32_t left = noc_x_at(column, noc), right = noc_x_at(column_end - 1, noc);
    return noc == 1 ? get_noc_multicast_addr(right, bottom, left, top, address, noc)
                    : get_noc_multicast_addr(left, top, right, bottom, address, noc);
}
