/* SPDX-License-Identifier: BSD-3-Clause */
/* Does for a simulated window what the osc component does for a real one. */
#include "test/unit/sim/windows.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_LIFE (600 * FAB_SECOND)

struct sim_window window;

static fab_time opened_at;

static void progress(void)
{
    SIM_REQUIRE(sim.now - opened_at < LONGEST_LIFE);
    if (window.on_wait != NULL) {
        window.on_wait();
    }
    sim_step();
}

/* Without a registration, the data travels in frames. */
static struct fab_region *refuse_to_pin(void *base, size_t length)
{
    (void) base, (void) length;
    return NULL;
}

static void complain(const char *topic, const char *text)
{
    (void) topic;
    fab_text_set(&window.complaint, "%s", text);
}

void sim_window_open(size_t size, bool dynamic)
{
    static const struct fab_win_callbacks callbacks = {
        .progress = progress, .pin = refuse_to_pin, .complain = complain};
    struct fab_win_rank_info rank_infos[SIM_RANKS_MAX];

    window = (struct sim_window){0};
    opened_at = sim.now;
    SIM_EACH_RANK (rank) {
        struct fab_peer *peers[SIM_RANKS_MAX];
        uint8_t *memory = sim_allocate(size);
        struct fab_win_plan plan = {.callbacks = &callbacks,
                                    .rank = rank->index,
                                    .ranks = world.plan.rank_count,
                                    .peers = peers,
                                    .flavor = dynamic ? FAB_WIN_DYNAMIC : FAB_WIN_GIVEN,
                                    .base = dynamic ? NULL : memory,
                                    .size = dynamic ? 0 : size,
                                    .unit = 1};
        struct fab_win **win = &window.wins[rank->index];

        memcpy((void *) peers, (void *) rank->peers, sizeof(peers));
        peers[rank->index] = fab_self(rank->transport);
        window.memory[rank->index] = memory;
        SIM_REQUIRE(fab_win_open(rank->transport, &plan, win, &rank_infos[rank->index]) == 0);
        SIM_REQUIRE(!dynamic || fab_win_attach(*win, memory, size) == FAB_WIN_OK);
    }
    SIM_EACH_RANK (rank) {
        struct fab_win_rank_info *copy = malloc(sizeof(rank_infos));

        SIM_REQUIRE(copy != NULL);
        SIM_REQUIRE(
            fab_win_join(window.wins[rank->index], memcpy(copy, rank_infos, sizeof(rank_infos))));
    }
}

void sim_window_free_memory(void)
{
    for (size_t i = 0; i < SIM_RANKS_MAX; i++) {
        sim_free(window.memory[i]);
    }
}

enum fab_win_status sim_window_access(unsigned from, unsigned to, enum fab_update update,
                                      size_t offset, const void *source, void *result,
                                      size_t length)
{
    const struct fab_run whole = {.length = length, .count = 1};
    const struct fab_layout layout = {.runs = &whole, .run_count = 1, .repeats = 1};
    struct fab_win_access access = {.rank = to,
                                    .update = update,
                                    .element = FAB_UINT64,
                                    .fetches = result != NULL,
                                    .atomic = update < FAB_REPLACE,
                                    .grain = sizeof(uint64_t),
                                    .length = length,
                                    .source_length = update != FAB_KEEP ? length : 0,
                                    .displacement = (int64_t) offset,
                                    .target = layout,
                                    .source = layout,
                                    .result = layout};

    access.displacement += window.wins[from]->dynamic ? (intptr_t) window.memory[to] : 0;
    access.source.base = (uintptr_t) source;
    access.result.base = (uintptr_t) result;
    return fab_win_submit(window.wins[from], &access);
}
