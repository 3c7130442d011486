/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The PML may call opal_progress, and another progress function may start a collective. So new
 * requests have a queue of their own, whose lock is never held across a call of Open MPI's.
 */
#include "mca/coll/request.h"

#include <pthread.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "mca/host/mpi.h"
#include "mca/host/symbols.h"

enum {
    NUMBERS = 1 << 25 /* of calls, before their tags come round again */
};

struct request {
    struct host_coll_request super;
    struct fab_node node;
    struct call call;
};

struct requests {
    pthread_mutex_t mutex;
    struct fab_queue queue;
};

static struct requests started = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static struct requests advancing = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static atomic_size_t active_count;
static atomic_bool is_polled;

/* Open MPI's function for this is inline, but the one for generalized requests does no more. */
static void complete(struct request *request)
{
    request->super.base.status.error = request->call.status;
    host_retain(request);
    (void) mpi.ompi_grequest_complete(&request->super.base);
}

static int progress(void)
{
    struct fab_queue due = {0};
    int completed = 0;

    if (FAB_PEEK(active_count) == 0 || pthread_mutex_trylock(&advancing.mutex) != 0) {
        return 0;
    }
    fab_queue_splice(&due, &advancing.queue);
    pthread_mutex_lock(&started.mutex);
    fab_queue_splice(&due, &started.queue);
    pthread_mutex_unlock(&started.mutex);
    for (struct fab_node *node; (node = fab_queue_pop(&due)) != NULL;) {
        struct request *request = FAB_CONTAINER(node, struct request, node);

        if (mca_coll_fabric_advance_call(&request->call)) {
            atomic_fetch_sub(&active_count, 1);
            complete(request);
            completed++;
        } else {
            fab_queue_push(&advancing.queue, node);
        }
    }
    pthread_mutex_unlock(&advancing.mutex);
    return completed;
}

/* The request keeps its communicator, which the program may free before the call has ended. */
static void destruct(struct host_object *object)
{
    host_release(((struct host_request *) object)->owner);
}

static int free_request(struct host_request **handle)
{
    struct host_request *request = *handle;

    if (!host_is_complete(request)) {
        return HOST_ERR_REQUEST;
    }
    if (request->fortran_handle != HOST_NO_RANK) {
        (void) mpi.opal_pointer_array_set_item(mpi.ompi_request_f_to_c_table,
                                               request->fortran_handle, NULL);
    }
    host_release(request);
    *handle = host_null_request();
    return HOST_SUCCESS;
}

static struct request *new_request(struct host_communicator *comm)
{
    static host_destructor *destructors[] = {destruct, NULL};
    static const struct host_class request_class = {.destructors = destructors};
    struct request *request = host_new(sizeof(*request), &request_class);

    if (request != NULL) {
        request->super.base.kind = HOST_COLL_REQUEST;
        request->super.base.state = HOST_REQUEST_ACTIVE;
        request->super.base.fortran_handle = HOST_NO_RANK;
        request->super.base.free = free_request;
        request->super.base.owner = comm;
        host_retain(comm);
    }
    return request;
}

/* A job that makes no such call pays nothing in opal_progress. */
static bool ensure_polling(void)
{
    if (!atomic_load(&is_polled)) {
        atomic_store(&is_polled, host_poll_always(progress));
    }
    return atomic_load(&is_polled);
}

int mca_coll_fabric_start_request(struct mca_coll_fabric_module *module,
                                  const struct arguments *arguments,
                                  const struct fab_coll_call *outline, struct host_request **handle)
{
    unsigned number = 1 + atomic_fetch_add(&module->nonblocking_calls, 1) % NUMBERS;
    struct request *request = ensure_polling() ? new_request(module->comm) : NULL;

    if (request == NULL) {
        return HOST_ERR_NO_MEM;
    }
    if (!mca_coll_fabric_start_call(&request->call, module, arguments, outline, number)) {
        host_release(request);
        return HOST_ERR_NO_MEM;
    }
    *handle = &request->super.base;
    if (mca_coll_fabric_advance_call(&request->call)) {
        complete(request);
        return HOST_SUCCESS;
    }
    atomic_fetch_add(&active_count, 1);
    pthread_mutex_lock(&started.mutex);
    fab_queue_push(&started.queue, &request->node);
    pthread_mutex_unlock(&started.mutex);
    return HOST_SUCCESS;
}

/* A call that the program never waited for is left as it is, since its communicator may be gone. */
void mca_coll_fabric_close_requests(void)
{
    atomic_store(&is_polled, false);
    atomic_store(&active_count, 0);
    started.queue = advancing.queue = (struct fab_queue){0};
}
