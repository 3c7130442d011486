/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes a series of frames for a window. AddressSanitizer detects any access outside its memory.
 */
#include <stdalign.h>

#include "test/fuzz/fuzz.h"
#include "test/unit/sim/forge.h"
#include "test/unit/sim/windows.h"
#include "test/unit/sim/workload.h"

enum {
    FRAMES_MAX = 16,
    WINDOW_SIZE = 256,
    RESULT_SIZE = 64,
    RUNS_MAX = 3,
    BODY_MAX = 4096
};

/* The write_* functions return the length that a valid body would have. */

static size_t write_access(struct fab_wire_access *access, uint8_t tag, struct input *input)
{
    static const uint8_t lengths[] = {1, 2, 4, 6, 8, 12, 16, 20, 32};
    struct fab_run *runs = (void *) (access + 1);
    size_t length;

    access->run_count = 1 + take_byte(input) % RUNS_MAX;
    access->update = take_byte(input) % FAB_UPDATE_COUNT;
    access->element = take_byte(input) % FAB_ELEMENT_COUNT;
    for (size_t i = 0; i < access->run_count; i++) {
        runs[i].start = (window.wins[1]->dynamic ? (uintptr_t) window.memory[1] : 0);
        runs[i].start += take_byte(input);
        runs[i].stride = take_byte(input) - 128;
        runs[i].length = lengths[take_byte(input) % FAB_COUNT(lengths)];
        runs[i].count = 1 + take_byte(input) % 4;
        access->win.length += runs[i].length * runs[i].count;
    }
    length = access->update == FAB_COMPARE_SWAP ? 2 * access->win.length : access->win.length;
    if (access->update == FAB_KEEP || (tag & FAB_ACCESS_ONLY_ASKS) != 0) {
        length = 0;
    }
    return sizeof(*access) + access->run_count * sizeof(*runs) + length;
}

static size_t write_body(struct fab_wire_win *body, uint8_t type, uint8_t tag, struct input *input)
{
    *body = (struct fab_wire_win){.name = window.wins[1]->name};
    if (type == FAB_FRAME_WIN_ACCESS) {
        return write_access((void *) body, tag, input);
    }
    if (type == FAB_FRAME_WIN_REPLY) {
        body->length = take_byte(input) % RESULT_SIZE;
    }
    return sizeof(*body) + ((tag & FAB_REPLY_REFUSED) != 0 ? 0 : body->length);
}

static void send_frame(struct fab_wire_packet header, struct input *input)
{
    alignas(uint64_t) uint8_t packet[FAB_FRAME_OVERHEAD + BODY_MAX] = {0};
    uint8_t *body = packet + FAB_FRAME_OVERHEAD;
    uint8_t type = FAB_FRAME_WIN_ACCESS + take_byte(input) % 4;
    uint8_t tag = take_byte(input) % (FAB_NOTICE_COUNT + 1);
    size_t length = write_body((void *) body, type, tag, input);

    /* The first malformed frame ends the session, so most are left whole. */
    if (take_byte(input) % 4 == 3) {
        distort(body, length, input);
        length = take_length(input, length);
    }
    memcpy(packet, &header, sizeof(header));
    (void) fab_frame_start(packet, sizeof(header), type, tag, length);
    sim_forge_packet(1, packet, FAB_FRAME_OVERHEAD + length);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    uint8_t *result = sim_allocate(RESULT_SIZE);
    struct fab_wire_packet header;
    struct fab_win *win;
    bool holds_lock;

    open_world(&input);
    sim_window_open(WINDOW_SIZE, take_byte(&input) % 2 == 1);
    win = window.wins[1];
    if (win->dynamic) {
        /* Two spans, with a gap that must not be touched. */
        SIM_REQUIRE(fab_win_detach(win, window.memory[1]) == FAB_WIN_OK);
        SIM_REQUIRE(fab_win_attach(win, window.memory[1], 96) == FAB_WIN_OK);
        SIM_REQUIRE(fab_win_attach(win, window.memory[1] + 128, 128) == FAB_WIN_OK);
        sim_fence(window.memory[1] + 96, 32);
    }
    sim_send(0, 1, 1, 0);
    sim_run_until(sim_unfinished_work);
    world.ranks[0].activity = SIM_STOPPED;

    /*
     * Sometimes hold the lock, so that frames have to wait for it. Leave a get outstanding, so that
     * a forged reply has an operation to match.
     */
    holds_lock = take_byte(&input) % 2 == 1;
    SIM_REQUIRE(fab_win_lock(win, 1, true, !holds_lock) == FAB_WIN_OK);
    SIM_REQUIRE(fab_win_lock(win, 0, false, true) == FAB_WIN_OK);
    SIM_REQUIRE(sim_window_access(1, 0, FAB_KEEP, 0, NULL, result, RESULT_SIZE) == FAB_WIN_OK);
    sim_step();

    header = sim_honest_header(0, 1, FAB_PACKET_DATA | FAB_PACKET_REQUESTS);
    for (unsigned count = 0; count < FRAMES_MAX && input.size > 0; count++, header.sequence++) {
        send_frame(header, &input);
        sim_step();
    }
    (void) fab_win_unlock(win, 1);
    sim_run_for(FAB_MILLISECOND);
    sim_close();
    sim_unfence(window.memory[1], WINDOW_SIZE);
    sim_window_free_memory();
    sim_free(result);
    return 0;
}
