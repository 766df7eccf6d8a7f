// NoC addresses of other cores, from their logical rows and columns.
#pragma once

#include "api/dataflow/dataflow_api.h"

// The coordinates have gaps, which differ from card to card, so the host defines them.
constexpr uint8_t noc_x_of_column[] = {NOC_X_OF_COLUMNS};
constexpr uint8_t noc_y_of_row[] = {NOC_Y_OF_ROWS};

// Cards translate coordinates, so that both NoCs share one system. A simulator of Wormhole may not, and then NoC 1
// counts from the opposite corner. The host's numbers tell which, as not every simulator sets the NoC's own flag.
inline bool noc_is_mirrored() { return noc_index == 1 && noc_x_of_column[0] < VIRTUAL_TENSIX_START_X; }

inline uint32_t noc_x_at(uint32_t column) {
    return noc_is_mirrored() ? NOC_X_PHYS_COORD(noc_x_of_column[column]) : noc_x_of_column[column];
}

inline uint32_t noc_y_at(uint32_t row) {
    return noc_is_mirrored() ? NOC_Y_PHYS_COORD(noc_y_of_row[row]) : noc_y_of_row[row];
}

inline uint64_t on_core(uint32_t row, uint32_t column, uint32_t address) {
    return get_noc_addr(noc_x_at(column), noc_y_at(row), address);
}

// The rectangle excludes row_end and column_end. NoC 1 runs backwards, so it starts at the far corner.
inline uint64_t on_cores(uint32_t row, uint32_t row_end, uint32_t column, uint32_t column_end, uint32_t address) {
    const uint32_t top = noc_y_at(row), bottom = noc_y_at(row_end - 1);
    const uint32_t left = noc_x_at(column), right = noc_x_at(column_end - 1);
    return noc_index == 1 ? get_noc_multicast_addr(right, bottom, left, top, address)
                          : get_noc_multicast_addr(left, top, right, bottom, address);
}
