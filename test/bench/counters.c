/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the plugin, through MPI_T, how much it has sent. */
#include "test/bench/bench.h"

#include <stdio.h>

static MPI_T_pvar_session session;
static bool is_open;

void counters_open(void)
{
    int level = 0;

    /* Open MPI applies this level to the whole library. */
    MPI_Query_thread(&level);
    if (MPI_T_init_thread(level, &level) != MPI_SUCCESS
        || MPI_T_pvar_session_create(&session) != MPI_SUCCESS) {
        fail("MPI_T does not start");
    }
    is_open = true;
}

void counters_close(void)
{
    if (is_open) {
        MPI_T_pvar_session_free(&session);
        MPI_T_finalize();
    }
}

static uint64_t read_counter(const char *name)
{
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    unsigned long long value = 0;
    int index = 0;
    int count = 0;

    if (MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS
        || MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) != MPI_SUCCESS
        || MPI_T_pvar_read(session, handle, &value) != MPI_SUCCESS) {
        fail("no counter %s", name);
    }
    MPI_T_pvar_handle_free(session, &handle);
    return value;
}

uint64_t counted_bytes(const char *path)
{
    static const char *const methods[] = {"immediate", "batched", "zero_copy",
                                          "put",       "get",     "atomic"};
    uint64_t total = 0;

    for (size_t i = 0; is_open && i < COUNT_OF(methods); i++) {
        char name[64];

        snprintf(name, sizeof(name), "btl_fabric_%s_%s_bytes", path, methods[i]);
        total += read_counter(name);
    }
    return total;
}
