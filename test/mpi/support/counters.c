/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the plugin's performance and control variables, and compares them with the claims. */
#include "test/mpi/support/counters.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "test/mpi/support/check.h"

enum method {
    IMMEDIATE,
    BATCHED,
    ZERO_COPY,
    PUT,
    GET,
    ATOMIC,
    RECEIVED,
    METHODS
};
enum {
    NAME_SIZE = 64
};

static const char *const method_names[METHODS] = {"immediate", "batched", "zero_copy", "put",
                                                  "get",       "atomic",  "received"};
static const char *const cargo_names[CARGOES] = {"bytes", "put bytes", "get bytes", "atomics"};
static const char *const general_names[] = {
    "links_opened",   "links_accepted", "connects_crossed", "packets_sent", "acks_sent",
    "timer_flushes",  "credit_stalls",  "post_retries",     "rdma_posts",   "pushes",
    "pushes_dropped", "windows_opened", "coll_allreduce"};

static struct counter {
    char name[NAME_SIZE];
    MPI_T_pvar_handle handle;
    uint64_t at_restart;
} counters[(size_t) PATHS * METHODS * 2 + COUNT_OF(general_names)];

static size_t counter_count;
static MPI_T_pvar_session session;
static _Atomic uint64_t claims[PATHS + 1][CARGOES];

static void open_counter(const char *name)
{
    struct counter *counter = &counters[counter_count++];
    char full_name[2 * NAME_SIZE];
    MPI_Datatype type = MPI_DATATYPE_NULL;
    int index = 0;
    int bind = 0;
    int read_only = 0;
    int continuous = 0;
    int count = 0;

    (void) snprintf(counter->name, sizeof(counter->name), "%s", name);
    (void) snprintf(full_name, sizeof(full_name), "btl_fabric_%s", name);
    CHECK(MPI_T_pvar_get_index(full_name, MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS,
          "there is no counter %s", full_name);
    MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, &type, NULL, NULL, NULL, &bind, &read_only,
                        &continuous, NULL);
    CHECK(type == MPI_UNSIGNED_LONG_LONG && bind == MPI_T_BIND_NO_OBJECT && read_only && continuous,
          "%s is not an unbound, read-only, continuous unsigned long long", full_name);
    CHECK(MPI_T_pvar_handle_alloc(session, index, NULL, &counter->handle, &count) == MPI_SUCCESS
              && count == 1,
          "no handle for %s", full_name);
}

static void open_path_counter(enum path path, enum method method, const char *unit)
{
    char name[NAME_SIZE];

    (void) snprintf(name, sizeof(name), "%s_%s_%s", path_names[path], method_names[method], unit);
    open_counter(name);
}

void counters_open(void)
{
    int level = 0;

    /*
     * Open MPI applies MPI_T's thread level to the whole library, so the level must not be lower
     * than MPI_Init's.
     */
    MPI_Initialized(&level);
    if (level) {
        MPI_Query_thread(&level);
    }
    CHECK(MPI_T_init_thread(level, &level) == MPI_SUCCESS, "MPI_T does not start");
    MPI_T_pvar_session_create(&session);
    if (!job.has_plugin) {
        return;
    }
    for (enum path path = 0; path < PATHS; path++) {
        for (enum method method = 0; method < METHODS; method++) {
            open_path_counter(path, method, "messages");
            open_path_counter(path, method, "bytes");
        }
    }
    for (size_t i = 0; i < COUNT_OF(general_names); i++) {
        open_counter(general_names[i]);
    }
}

void counters_close(void)
{
    while (counter_count > 0) {
        MPI_T_pvar_handle_free(session, &counters[--counter_count].handle);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

size_t btl_parameter(const char *name)
{
    char full_name[NAME_SIZE];
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int index = 0;
    int count = 0;
    size_t value = 0;

    (void) snprintf(full_name, sizeof(full_name), "btl_%s_%s", job.has_plugin ? "fabric" : "tcp",
                    name);
    CHECK(MPI_T_cvar_get_index(full_name, &index) == MPI_SUCCESS
              && MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS
              && MPI_T_cvar_read(handle, &value) == MPI_SUCCESS && value > 0,
          "cannot read %s", full_name);
    MPI_T_cvar_handle_free(&handle);
    return value;
}

static uint64_t value_of(const struct counter *counter)
{
    unsigned long long value = 0;

    CHECK(MPI_T_pvar_read(session, counter->handle, &value) == MPI_SUCCESS, "cannot read %s",
          counter->name);
    return value;
}

static const struct counter *find(const char *name)
{
    size_t i = 0;

    while (i < counter_count && strcmp(counters[i].name, name) != 0) {
        i++;
    }
    CHECK(i < counter_count, "the tests know no counter %s", name);
    return &counters[i];
}

static uint64_t rise(const char *name)
{
    const struct counter *counter = find(name);

    return value_of(counter) - counter->at_restart;
}

static uint64_t path_rise(enum path path, enum method method, const char *unit)
{
    char name[NAME_SIZE];

    (void) snprintf(name, sizeof(name), "%s_%s_%s", path_names[path], method_names[method], unit);
    return rise(name);
}

void counters_restart(void)
{
    for (size_t i = 0; i < counter_count; i++) {
        counters[i].at_restart = value_of(&counters[i]);
    }
    memset((void *) claims, 0, sizeof(claims));
}

uint64_t counters_total(void)
{
    uint64_t total = 0;

    for (size_t i = 0; i < counter_count; i++) {
        total += value_of(&counters[i]);
    }
    return total;
}

uint64_t links_so_far(void)
{
    return job.has_plugin ? value_of(find("links_opened")) + value_of(find("links_accepted")) : 0;
}

bool has_pushed_since_restart(void)
{
    return job.has_plugin && rise("pushes") > 0;
}

void check_counter(enum path path, const char *name, uint64_t least, uint64_t most)
{
    if (path == OTHER_BTL) {
        return;
    }
    uint64_t count = rise(name);

    CHECK(count >= least, "%s rose by %" PRIu64 ", not at least %" PRIu64, name, count, least);
    CHECK(count <= most, "%s rose by %" PRIu64 ", not at most %" PRIu64, name, count, most);
}

void check_path_counter(enum path path, const char *name, uint64_t least, uint64_t most)
{
    char full_name[NAME_SIZE];

    (void) snprintf(full_name, sizeof(full_name), "%s_%s", path_names[path], name);
    check_counter(path, full_name, least, most);
}

void claim(enum path path, enum cargo cargo, size_t amount)
{
    claims[path][cargo] += amount;
}

static uint64_t carried(enum path path, enum cargo cargo)
{
    uint64_t bytes = 0;

    switch (cargo) {
    case PUT_BYTES:
        return path_rise(path, PUT, "bytes");
    case GET_BYTES:
        return path_rise(path, GET, "bytes");
    case ATOMICS:
        return path_rise(path, ATOMIC, "messages");
    default:
        for (enum method method = 0; method < RECEIVED; method++) {
            bytes += path_rise(path, method, "bytes");
        }
        return bytes;
    }
}

void check_claims(void)
{
    for (enum path path = 0; job.has_plugin && path < PATHS; path++) {
        for (enum cargo cargo = 0; cargo < CARGOES; cargo++) {
            uint64_t claimed = job_sum(claims[path][cargo]);
            uint64_t counted = claimed ? job_sum(carried(path, cargo)) : 0;

            CHECK(counted >= claimed, "the %s path carried %" PRIu64 " %s of %" PRIu64,
                  path_names[path], counted, cargo_names[cargo], claimed);
        }
    }
}

void check_unused(enum path path, bool but_for_rma)
{
    enum method end = but_for_rma ? PUT : RECEIVED;

    for (enum method method = 0; job.has_plugin && method < end; method++) {
        uint64_t count = path_rise(path, method, "messages");

        CHECK(count == 0, "%" PRIu64 " %s messages took the %s path, which should be idle", count,
              method_names[method], path_names[path]);
    }
}
