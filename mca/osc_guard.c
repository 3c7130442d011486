/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Up to Open MPI 4.1.4, osc/rdma gives wrong results in silence, in ways that depend on a window's
 * ranks and datatypes. A BTL is told of neither, so this stands in front of osc/rdma's functions.
 */
#include "mca/btl_fabric.h"

#if COMPAT_GUARDS_OSC_RDMA

#include <stdlib.h>
#include <string.h>

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/win/win.h"

/* How osc/rdma's private window begins, from 4.1.1 to 4.1.4. */
struct rdma_window {
    ompi_osc_base_module_t super;
    ompi_win_t *win;
    opal_mutex_t lock;
    int locking_mode;
    bool options[7];
    int flavor;
    size_t size;
    int disp_unit;
    unsigned long longest_atomic_run; /* from osc_rdma_network_max_amo */
};

static ompi_osc_base_component_select_fn_t real_select;
static ompi_osc_base_module_get_accumulate_fn_t real_get_accumulate;
static ompi_osc_base_module_rget_accumulate_fn_t real_rget_accumulate;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* 0 if unknown. osc/rdma has by now looked up each rank of a window that it builds on this BTL. */
static size_t count_hosts(const ompi_group_t *group)
{
    size_t ranks = (size_t) group->grp_proc_count;
    const char **names = OMPI_GROUP_IS_DENSE(group) ? calloc(ranks, sizeof(*names)) : NULL;
    size_t known = 0;
    size_t hosts = 0;

    if (names == NULL) {
        return 0;
    }
    for (; known < ranks && !ompi_proc_is_sentinel(group->grp_proc_pointers[known]); known++) {
        names[known] = opal_get_proc_hostname(&group->grp_proc_pointers[known]->super);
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
static void stop_using_atomics(ompi_win_t *win)
{
    ((struct rdma_window *) win->w_osc_module)->longest_atomic_run = 0;
}

static int get_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                          void *result, int result_count, ompi_datatype_t *result_type, int target,
                          ptrdiff_t offset, int target_count, ompi_datatype_t *target_type,
                          struct ompi_op_t *op, ompi_win_t *win)
{
    stop_using_atomics(win);
    return real_get_accumulate(origin, origin_count, origin_type, result, result_count, result_type,
                               target, offset, target_count, target_type, op, win);
}

static int rget_accumulate(const void *origin, int origin_count, ompi_datatype_t *origin_type,
                           void *result, int result_count, ompi_datatype_t *result_type, int target,
                           ptrdiff_t offset, int target_count, ompi_datatype_t *target_type,
                           struct ompi_op_t *op, ompi_win_t *win, struct ompi_request_t **request)
{
    stop_using_atomics(win);
    return real_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                result_type, target, offset, target_count, target_type, op, win,
                                request);
}

static void guard_accumulates(ompi_win_t *win)
{
    const unsigned long *longest = mca_btl_fabric_host_param("osc_rdma_network_max_amo");
    struct rdma_window *window = (struct rdma_window *) win->w_osc_module;

    if (compat_breaks_accumulates(mca_btl_fabric.host_release) || longest == NULL
        || window->win != win || window->longest_atomic_run != *longest) {
        mca_btl_fabric_warning("accumulate",
                               "osc/rdma of this Open MPI can accumulate derived datatypes "
                               "wrongly; use Open MPI 4.1.5 or later, or add --mca osc pt2pt");
        return;
    }
    real_get_accumulate = window->super.osc_get_accumulate;
    real_rget_accumulate = window->super.osc_rget_accumulate;
    window->super.osc_get_accumulate = get_accumulate;
    window->super.osc_rget_accumulate = rget_accumulate;
}

/* Every rank of the window decides alike, so none is left waiting for the others. */
static int select_window(ompi_win_t *win, void **base, size_t size, int unit,
                         ompi_communicator_t *comm, opal_info_t *info, int flavor, int *model)
{
    size_t ranks = (size_t) comm->c_local_group->grp_proc_count;
    size_t hosts = count_hosts(comm->c_local_group);
    int status;

    if (confuses_ranks(ranks, hosts)) {
        mca_btl_fabric_error("window",
                             "cannot make a window of %zu ranks on %zu hosts, as osc/rdma of Open "
                             "MPI 4.1.%d would put data on the wrong ranks; give each host as many "
                             "ranks, add --mca osc pt2pt, or use Open MPI 4.1.5 or later",
                             ranks, hosts, mca_btl_fabric.host_release);
        return OMPI_ERR_NOT_SUPPORTED;
    }
    status = real_select(win, base, size, unit, comm, info, flavor, model);
    if (status == OMPI_SUCCESS) {
        guard_accumulates(win);
    }
    return status;
}

void mca_btl_fabric_guard_osc_rdma(void)
{
    /* This variable is stored in the component, whether that is a plugin or part of libmpi. */
    const int *version = mca_btl_fabric_host_param("osc_rdma_major_version");
    ompi_osc_base_component_t *component;

    if (version == NULL || !compat_has_faulty_osc_rdma(mca_btl_fabric.host_release)) {
        return;
    }
    component =
        FAB_CONTAINER(version, ompi_osc_base_component_t, osc_version.mca_component_major_version);
    if (component->osc_select != select_window) {
        real_select = component->osc_select;
        component->osc_select = select_window;
    }
}

#else

void mca_btl_fabric_guard_osc_rdma(void)
{
}

#endif
