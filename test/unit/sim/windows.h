/* SPDX-License-Identifier: BSD-3-Clause */
/* A window over all simulated ranks. A call that waits runs the whole simulation meanwhile. */
#ifndef SIM_WINDOWS_H
#define SIM_WINDOWS_H

#include "btl_fabric/win/state.h"
#include "test/unit/sim/world.h"

struct sim_window {
    struct fab_win *wins[SIM_RANKS_MAX];
    uint8_t *memory[SIM_RANKS_MAX];
    void (*on_wait)(void);     /* may be NULL */
    struct fab_text complaint; /* the latest */
};

extern struct sim_window window;

/* The window is never passed to fab_win_seal, so that no ticker looks for sockets. */
void sim_window_open(size_t size, bool dynamic);

/* Call this after sim_close, which frees the windows. */
void sim_window_free_memory(void);

/* One contiguous access of words. `result` may be NULL. */
enum fab_win_status sim_window_access(unsigned from, unsigned to, enum fab_update update,
                                      size_t offset, const void *source, void *result,
                                      size_t length);

#endif
