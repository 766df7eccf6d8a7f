// What ttnn 0.81.1's firmware does for a kernel. It follows the kernel, and so sees the vendor's declarations.
#include "internal/circular_buffer_interface.h"

CBInterface cb_interface[NUM_CIRCULAR_BUFFERS];
uint32_t *rta_l1_base, *crta_l1_base, *sem_l1_base[ProgrammableCoreType::COUNT];
uint8_t my_logical_x_, my_logical_y_, my_relative_x_, my_relative_y_, my_x[2], my_y[2];

static uint32_t own_node() { return my_x[0] | my_y[0] << 6; }

void tilec::queue(const char* label, uint32_t buffer, uint32_t pages, bool is_back, bool is_claim) {
    static uint32_t released[NUM_CIRCULAR_BUFFERS][2];
    LocalCBInterface& state = get_local_cb_interface(buffer % NUM_CIRCULAR_BUFFERS);
    uint32_t &pointer = is_back ? state.fifo_wr_ptr : state.fifo_rd_ptr, *totals = released[buffer % NUM_CIRCULAR_BUFFERS];
    uint32_t address = pointer << cb_addr_shift, size = pages * state.fifo_page_size << cb_addr_shift;
    record(label, {buffer, pages, address});
    if (!is_claim) {
        if (is_back) pass_on(buffer, totals[true], address, size);
        totals[is_back] += size, pointer += pages * state.fifo_page_size;
        if (pointer == state.fifo_limit) pointer -= state.fifo_size;
    } else if (is_back || !totals[true]) {  // A kernel knows what it has pushed itself.
        forget(address, size), learn(own_node(), address, address, size);
        if (!is_back) forget(), learn(own_node() | (buffer + 1) << 12, totals[false], address, size);
    }
}

uint32_t tilec::front_address(uint32_t buffer, uint32_t page) {
    LocalCBInterface& state = get_local_cb_interface(buffer % NUM_CIRCULAR_BUFFERS);
    return state.fifo_rd_ptr + page * state.fifo_page_size << cb_addr_shift;
}

#ifndef COMPILE_FOR_TRISC
uint32_t noc_reads_num_issued[NUM_NOCS], noc_nonposted_writes_num_issued[NUM_NOCS], noc_posted_writes_num_issued[NUM_NOCS];
uint32_t noc_nonposted_writes_acked[NUM_NOCS], noc_nonposted_atomics_acked[NUM_NOCS];
bank_noc_xy_t dram_bank_to_noc_xy[NUM_NOCS][NUM_DRAM_BANKS], l1_bank_to_noc_xy[NUM_NOCS][NUM_L1_BANKS];
int32_t bank_to_dram_offset[NUM_DRAM_BANKS], bank_to_l1_offset[NUM_L1_BANKS];
uint8_t worker_logical_col_to_virtual_col[sizeof worker_logical_col_to_virtual_col];
uint8_t worker_logical_row_to_virtual_row[sizeof worker_logical_row_to_virtual_row];

uint32_t& tilec::noc_register(uint32_t noc, uint32_t command_buffer, uint32_t address) {
    static uint32_t registers[NUM_NOCS][NUM_NOC_CMD_BUFS][1024];
    return registers[noc % NUM_NOCS][command_buffer % NUM_NOC_CMD_BUFS][address / 4 % 1024];
}

static uint32_t reads_started[NUM_NOCS], writes_started[NUM_NOCS];

void tilec::check_counts(uint32_t noc, bool reads) {
    noc %= NUM_NOCS;
    if (reads ? reads_started[noc] != noc_reads_num_issued[noc] : writes_started[noc] != noc_nonposted_writes_num_issued[noc]) record("count");
}

// Every transfer, whichever call makes it, starts with a write to one register.
void tilec::set_noc_register(uint32_t noc, uint32_t command_buffer, uint32_t address, uint32_t value) {
    auto at = [&](uint32_t address) -> uint32_t& { return noc_register(noc, command_buffer, address); };
    if (address != NOC_CMD_CTRL) return void(at(address) = value);
    auto nodes = [&](uint32_t address) { return at(address) >> (NOC_ADDR_LOCAL_BITS - NOC_ADDR_COORD_SHIFT); };
    uint32_t command = at(NOC_CTRL), size = at(NOC_AT_LEN_BE), id = at(NOC_PACKET_TAG) / NOC_PACKET_TAG_TRANSACTION_ID(1);
    uint32_t target = at(NOC_TARG_ADDR_LO), back = at(NOC_RET_ADDR_LO), posted = !(command & NOC_CMD_RESP_MARKED);
    uint32_t cast = command & NOC_CMD_BRCST_PACKET ? command & NOC_CMD_BRCST_SRC_INCLUDE ? 2 : 1 : 0, count = cast ? destinations : 1;
    if (target - MEM_ZEROS_BASE < MEM_ZEROS_SIZE && nodes(NOC_TARG_ADDR_COORDINATE) >> 6 != TILEC_DRAM_ROW) target += TILEC_ZEROS - MEM_ZEROS_BASE;
    uint32_t packets = command & NOC_CMD_WR_INLINE ? 1 : (size + NOC_MAX_BURST_SIZE - 1) / NOC_MAX_BURST_SIZE ?: 1;
    if (!(command & NOC_CMD_AT)) (command & NOC_CMD_WR ? writes_started : reads_started)[noc % NUM_NOCS] += packets * !(command & NOC_CMD_WR && posted);
    if (command & NOC_CMD_AT) {
        if (size != (size & NOC_AT_IND_32(3) | NOC_AT_INS(NOC_AT_INS_INCR_GET) | NOC_AT_WRAP(31))) give_up("command");
        record("increment", {noc, 0, posted, cast, count, nodes(NOC_TARG_ADDR_COORDINATE), target, at(NOC_AT_DATA), 4});
    } else if (command & NOC_CMD_WR_INLINE) {
        if (size >> target % NOC_WORD_BYTES != 0xF) give_up("command");
        record("inline", {noc, 0, posted, cast, count, nodes(NOC_TARG_ADDR_COORDINATE), target, at(NOC_AT_DATA), 4});
    } else if (command & NOC_CMD_WR_BE) {
        give_up("command");
    } else if (command & NOC_CMD_WR) {
        record("write", {noc, id, posted, cast, count, nodes(NOC_RET_ADDR_COORDINATE), back, target, size});
    } else {
        record("read", {noc, id, 0, 0, 1, nodes(NOC_TARG_ADDR_COORDINATE), target, back, size});
        forget(back, size), learn(nodes(NOC_TARG_ADDR_COORDINATE), target, back, size);
    }
}

static void start_network(tilec::Core& core) {
    auto node = [](uint32_t x, uint32_t y) { return bank_noc_xy_t(NOC_XY_ADDR(x, y, 0) >> NOC_ADDR_COORD_SHIFT); };
    for (uint32_t noc = 0; noc < NUM_NOCS; ++noc) {
        for (uint32_t bank = 0; bank < NUM_DRAM_BANKS; ++bank) dram_bank_to_noc_xy[noc][bank] = node(bank, TILEC_DRAM_ROW);
        for (uint32_t bank = 0; bank < NUM_L1_BANKS; ++bank)
            l1_bank_to_noc_xy[noc][bank] = node(core.xs[bank % core.columns], core.ys[bank / core.columns]);
    }
    std::copy_n(core.xs, core.columns, worker_logical_col_to_virtual_col);
    std::copy_n(core.ys, core.rows, worker_logical_row_to_virtual_row);
    noc_init(MEM_NOC_ATOMIC_RET_VAL_ADDR);
}
#endif

void tilec::run(Core& core) {
    for (uint32_t index = 0; index < NUM_CIRCULAR_BUFFERS; ++index) {
        auto [address, size, pages, page_size] = core.buffers[index];
        address >>= cb_addr_shift, size >>= cb_addr_shift;
        get_local_cb_interface(index) = {size, address + size, page_size >> cb_addr_shift, pages, address, address};
    }
    rta_l1_base = core.arguments, crta_l1_base = core.common_arguments;
    sem_l1_base[0] = reinterpret_cast<uint32_t*>(SEMAPHORES);
    my_logical_x_ = my_relative_x_ = core.column, my_logical_y_ = my_relative_y_ = core.row;
    my_x[0] = my_x[1] = core.xs[core.column], my_y[0] = my_y[1] = core.ys[core.row];
    learn(own_node(), SEMAPHORES, SEMAPHORES, MEM_L1_SIZE - SEMAPHORES);
#ifndef COMPILE_FOR_TRISC
    start_network(core);
#endif
    kernel_main();
}
