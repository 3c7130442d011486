/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's calls on a whole window, passed on to the transport. */
#include <stdlib.h>

#include "mca/osc/module.h"

typedef enum fab_win_status group_call(struct fab_win *win, const int *ranks, size_t count,
                                       bool unchecked);

/*
 * MPI_Win_shared_query, for which osc/fabric has no memory to offer. With ABI_QUERIES_ANY_WINDOW,
 * the call is legal on any window that is not dynamic, and Open MPI turns our ABI_NOT_SUPPORTED
 * into a success with size 0. Otherwise it is legal only on shared windows, which osc/fabric never
 * makes.
 */
static int query_shared(struct abi_window *window, int rank, size_t *size, abi_unit *unit,
                        void *base)
{
    (void) rank;
    *size = 0;
    *unit = 0;
    *(void **) base = NULL;
    return ABI_QUERIES_ANY_WINDOW && mca_osc_fabric_module(window)->flavor != ABI_FLAVOR_DYNAMIC
               ? ABI_NOT_SUPPORTED
               : ABI_ERR_RMA_FLAVOR;
}

static int attach(struct abi_window *window, void *base, size_t size)
{
    if (mca_osc_fabric_module(window)->flavor != ABI_FLAVOR_DYNAMIC) {
        return ABI_ERR_RMA_FLAVOR;
    }
    if (size > 0 && abi_is_on_device(base)) {
        mca_btl_fabric_error("device", "device memory cannot be attached to a window; use host "
                                       "memory, or choose another osc component");
        return ABI_ERR_RMA_ATTACH;
    }
    return mca_osc_fabric_error_class(fab_win_attach(mca_osc_fabric_win(window), base, size));
}

static int detach(struct abi_window *window, const void *base)
{
    return mca_osc_fabric_module(window)->flavor == ABI_FLAVOR_DYNAMIC
               ? mca_osc_fabric_error_class(fab_win_detach(mca_osc_fabric_win(window), base))
               : ABI_ERR_RMA_FLAVOR;
}

/*
 * When Open MPI frees the windows that the program has left open, ranks may come to them in
 * different orders, so the collective fab_win_free is skipped.
 */
static int free_window(struct abi_window *window)
{
    if (!abi_is_cleaning_up()) {
        fab_win_free(mca_osc_fabric_win(window));
    }
    free(mca_osc_fabric_module(window));
    window->osc = NULL;
    return ABI_SUCCESS;
}

/* Active targets */

static int fence(int modes, struct abi_window *window)
{
    return mca_osc_fabric_error_class(
        fab_win_fence(mca_osc_fabric_win(window), (modes & ABI_NO_SUCCEED) == 0));
}

static int with_ranks(group_call *call, struct abi_group *group, int modes,
                      struct abi_window *window)
{
    size_t count = (size_t) group->size;
    int *ranks = calloc(2 * count + 1, sizeof(*ranks));
    int status;

    if (ranks == NULL) {
        return ABI_ERR_NO_MEM;
    }
    for (size_t i = 0; i < count; i++) {
        ranks[count + i] = (int) i;
    }
    status =
        mpi.ompi_group_translate_ranks(group, group->size, ranks + count, window->group, ranks);
    for (size_t i = 0; i < count; i++) {
        status = ranks[i] == ABI_UNDEFINED ? ABI_ERR_GROUP : status;
    }
    if (status == ABI_SUCCESS) {
        status = mca_osc_fabric_error_class(
            call(mca_osc_fabric_win(window), ranks, count, (modes & ABI_NO_CHECK) != 0));
    }
    free(ranks);
    return status;
}

static int start(struct abi_group *group, int modes, struct abi_window *window)
{
    return with_ranks(fab_win_start, group, modes, window);
}

static int post(struct abi_group *group, int modes, struct abi_window *window)
{
    return with_ranks(fab_win_post, group, modes, window);
}

static int complete(struct abi_window *window)
{
    return mca_osc_fabric_error_class(fab_win_complete(mca_osc_fabric_win(window)));
}

static int wait_for_origins(struct abi_window *window)
{
    return mca_osc_fabric_error_class(fab_win_wait(mca_osc_fabric_win(window), NULL));
}

static int test(struct abi_window *window, int *flag)
{
    bool done = false;
    enum fab_win_status status = fab_win_wait(mca_osc_fabric_win(window), &done);

    *flag = done;
    return mca_osc_fabric_error_class(status);
}

/* Passive targets. Open MPI does not check the rank for every one of these calls. */

static bool has_rank(const struct abi_window *window, int rank)
{
    return rank >= 0 && rank < window->group->size;
}

static int lock(int kind, int target, int modes, struct abi_window *window)
{
    if (!has_rank(window, target)) {
        return ABI_ERR_RANK;
    }
    return mca_osc_fabric_error_class(fab_win_lock(mca_osc_fabric_win(window), (uint32_t) target,
                                                   kind == ABI_EXCLUSIVE,
                                                   (modes & ABI_NO_CHECK) != 0));
}

static int lock_all(int modes, struct abi_window *window)
{
    return mca_osc_fabric_error_class(fab_win_lock(mca_osc_fabric_win(window), FAB_ALL_RANKS, false,
                                                   (modes & ABI_NO_CHECK) != 0));
}

static int unlock(int target, struct abi_window *window)
{
    if (!has_rank(window, target)) {
        return ABI_ERR_RANK;
    }
    return mca_osc_fabric_error_class(
        fab_win_unlock(mca_osc_fabric_win(window), (uint32_t) target));
}

static int unlock_all(struct abi_window *window)
{
    return mca_osc_fabric_error_class(fab_win_unlock(mca_osc_fabric_win(window), FAB_ALL_RANKS));
}

static int flush_rank(int target, struct abi_window *window, bool only_locally)
{
    if (!has_rank(window, target)) {
        return target == ABI_NULL_RANK ? ABI_SUCCESS : ABI_ERR_RANK;
    }
    return mca_osc_fabric_error_class(
        fab_win_flush(mca_osc_fabric_win(window), (uint32_t) target, only_locally));
}

static int flush(int target, struct abi_window *window)
{
    return flush_rank(target, window, false);
}

static int flush_local(int target, struct abi_window *window)
{
    return flush_rank(target, window, true);
}

static int flush_all(struct abi_window *window)
{
    return mca_osc_fabric_error_class(
        fab_win_flush(mca_osc_fabric_win(window), FAB_ALL_RANKS, false));
}

static int flush_local_all(struct abi_window *window)
{
    return mca_osc_fabric_error_class(
        fab_win_flush(mca_osc_fabric_win(window), FAB_ALL_RANKS, true));
}

static int sync_copies(struct abi_window *window)
{
    fab_win_sync(mca_osc_fabric_win(window));
    return ABI_SUCCESS;
}

void mca_osc_fabric_offer_synchronization(struct abi_osc *osc)
{
    osc->query_shared = query_shared;
    osc->attach = attach;
    osc->detach = detach;
    osc->free = free_window;
    osc->fence = fence;
    osc->start = start;
    osc->complete = complete;
    osc->post = post;
    osc->wait = wait_for_origins;
    osc->test = test;
    osc->lock = lock;
    osc->unlock = unlock;
    osc->lock_all = lock_all;
    osc->unlock_all = unlock_all;
    osc->sync = sync_copies;
    osc->flush = flush;
    osc->flush_all = flush_all;
    osc->flush_local = flush_local;
    osc->flush_local_all = flush_local_all;
}
