/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Up to Open MPI 4.1.4, osc/rdma gives wrong results in silence, in ways that depend on a window's
 * ranks and datatypes. A BTL is told of neither, so this stands in front of osc/rdma's functions.
 */
#include "mca/btl_fabric.h"

#include "mca/host/mpi.h"

#if HOST_LAST_FAULTY_OSC_RDMA >= 0

#include <stdlib.h>
#include <string.h>

/* How osc/rdma's private window begins, from 4.1.1 to 4.1.4. */
struct rdma_window {
    struct host_osc super;
    struct host_window *win;
    uint64_t lock[HOST_MUTEX_WORDS];
    int locking_mode;
    bool options[7];
    int flavor;
    size_t size;
    int disp_unit;
    unsigned long longest_atomic_run; /* from osc_rdma_network_max_amo */
};

static host_select_window *real_select;
static host_get_accumulate *real_get_accumulate;
static host_rget_accumulate *real_rget_accumulate;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* 0 if unknown. osc/rdma has by now looked up each rank of a window that it builds on this BTL. */
static size_t count_hosts(const struct host_group *group)
{
    size_t ranks = (size_t) group->size;
    const char **names = group->flags & HOST_LISTS_EACH_RANK ? calloc(ranks, sizeof(*names)) : NULL;
    size_t known = 0;
    size_t hosts = 0;

    if (names == NULL) {
        return 0;
    }
    for (; known < ranks && (uintptr_t) group->procs[known] % 2 == 0; known++) {
        names[known] = ompi.opal_get_proc_hostname((struct host_proc *) group->procs[known]);
    }
    if (known == ranks) {
        qsort((void *) names, ranks, sizeof(*names), compare_names);
        for (size_t i = 0; i < ranks; i++) {
            hosts += i == 0 || strcmp(names[i - 1], names[i]) != 0;
        }
    }
    free((void *) names);
    return hosts;
}

/*
 * Each host holds an equal share of the table that says where the ranks are. osc/rdma rounds one
 * way as it fills the table and another as it reads it, and then takes one rank for another.
 */
static bool confuses_ranks(size_t ranks, size_t hosts)
{
    for (size_t rank = 0; hosts > 0 && rank < ranks; rank++) {
        if (rank * hosts / ranks != rank / ((ranks + hosts - 1) / hosts)) {
            return true;
        }
    }
    return false;
}

/*
 * Where a get-accumulate is cut into pieces, those that go by atomics return the wrong bytes. So a
 * window that has seen one uses locks, gets and puts. Others keep their faster fetch-and-op.
 */
static void stop_using_atomics(struct host_window *win)
{
    ((struct rdma_window *) win->osc)->longest_atomic_run = 0;
}

static int get_accumulate(const void *origin, int origin_count,
                          struct host_mpi_datatype *origin_type, void *result, int result_count,
                          struct host_mpi_datatype *result_type, int target, ptrdiff_t offset,
                          int target_count, struct host_mpi_datatype *target_type,
                          struct host_mpi_operation *op, struct host_window *win)
{
    stop_using_atomics(win);
    return real_get_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                               target, offset, target_count, target_type, op, win);
}

static int rget_accumulate(const void *origin, int origin_count,
                           struct host_mpi_datatype *origin_type, void *result, int result_count,
                           struct host_mpi_datatype *result_type, int target, ptrdiff_t offset,
                           int target_count, struct host_mpi_datatype *target_type,
                           struct host_mpi_operation *op, struct host_window *win,
                           struct host_request **request)
{
    stop_using_atomics(win);
    return real_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                result_type, target, offset, target_count, target_type, op, win,
                                request);
}

static void guard_accumulates(struct host_window *win)
{
    const unsigned long *longest = host_variable("osc_rdma_network_max_amo");
    struct rdma_window *window = (struct rdma_window *) win->osc;

    if (mca_btl_fabric_osc_rdma_is_beyond_help() || longest == NULL || window->win != win
        || window->longest_atomic_run != *longest) {
        mca_btl_fabric_warning("accumulate",
                               "osc/rdma of this Open MPI can accumulate derived datatypes "
                               "wrongly; use Open MPI 4.1.5 or later, or add --mca osc fabric");
        return;
    }
    real_get_accumulate = window->super.get_accumulate;
    real_rget_accumulate = window->super.rget_accumulate;
    window->super.get_accumulate = get_accumulate;
    window->super.rget_accumulate = rget_accumulate;
}

/* Every rank of the window decides alike, so none is left waiting for the others. */
static int select_window(struct host_window *win, void **base, size_t size, int unit,
                         struct host_communicator *comm, struct host_info *info, int flavor,
                         int *model)
{
    size_t ranks = (size_t) win->group->size;
    size_t hosts = count_hosts(win->group);
    int status;

    if (confuses_ranks(ranks, hosts)) {
        mca_btl_fabric_error("window",
                             "cannot make a window of %zu ranks on %zu hosts, as osc/rdma of Open "
                             "MPI 4.1.%d would put data on the wrong ranks; give each host as many "
                             "ranks, add --mca osc fabric, or use Open MPI 4.1.5 or later",
                             ranks, hosts, mca_btl_fabric.host_release);
        /* Otherwise the first to fail ends the job, and takes away what tells who has printed. */
        (void) mpi.PMPI_Barrier(comm);
        return HOST_NOT_SUPPORTED;
    }
    status = real_select(win, base, size, unit, comm, info, flavor, model);
    if (status == HOST_SUCCESS) {
        guard_accumulates(win);
    }
    return status;
}

void mca_btl_fabric_guard_osc_rdma(void)
{
    struct host_osc_component *component = host_osc_component("rdma");

    if (component != NULL && mca_btl_fabric.host_release <= HOST_LAST_FAULTY_OSC_RDMA
        && component->select != select_window && host_bind_mpi()) {
        real_select = component->select;
        component->select = select_window;
    }
}

#else

void mca_btl_fabric_guard_osc_rdma(void)
{
}

#endif
