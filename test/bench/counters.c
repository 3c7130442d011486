/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the plugin, through MPI_T, how much it has sent. */
#include "test/bench/bench.h"

#include <stdio.h>

const char *const paths[PATHS] = {"shm", "network"};
static const char *const methods[] = {"immediate", "batched", "zero_copy", "put", "get", "atomic"};

static MPI_T_pvar_session session;
/* The handles are kept, because Open MPI counts from the moment at which a handle is made. */
static MPI_T_pvar_handle handles[PATHS][COUNT_OF(methods)];
static bool is_open;

static MPI_T_pvar_handle open_counter(const char *path, const char *method)
{
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    char name[64];
    int index = 0;
    int count = 0;

    snprintf(name, sizeof(name), "btl_fabric_%s_%s_bytes", path, method);
    if (MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS
        || MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) != MPI_SUCCESS) {
        fail("no counter %s", name);
    }
    return handle;
}

void counters_open(void)
{
    int level = 0;

    /* Open MPI applies MPI_T's thread level to the whole library, so ask for the current level. */
    MPI_Query_thread(&level);
    if (MPI_T_init_thread(level, &level) != MPI_SUCCESS
        || MPI_T_pvar_session_create(&session) != MPI_SUCCESS) {
        fail("MPI_T does not start");
    }
    for (size_t path = 0; path < PATHS; path++) {
        for (size_t method = 0; method < COUNT_OF(methods); method++) {
            handles[path][method] = open_counter(paths[path], methods[method]);
        }
    }
    is_open = true;
}

void counters_close(void)
{
    if (!is_open) {
        return;
    }
    for (size_t path = 0; path < PATHS; path++) {
        for (size_t method = 0; method < COUNT_OF(methods); method++) {
            MPI_T_pvar_handle_free(session, &handles[path][method]);
        }
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

uint64_t counted_bytes(size_t path)
{
    uint64_t total = 0;

    for (size_t method = 0; is_open && method < COUNT_OF(methods); method++) {
        unsigned long long value = 0;

        if (MPI_T_pvar_read(session, handles[path][method], &value) != MPI_SUCCESS) {
            fail("cannot read a counter");
        }
        total += value;
    }
    return total;
}
