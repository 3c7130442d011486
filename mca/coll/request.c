/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The requests of nonblocking collectives, and the progress function that advances them.
 *
 * While a call is being advanced, the PML may call opal_progress, and another progress function may
 * start a collective. New requests therefore go to a separate queue, `started`, whose lock is never
 * held across a call into Open MPI.
 */
#include "mca/coll/request.h"

#include <pthread.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "mca/handover.h"
#include "mca/abi/mpi.h"
#include "mca/abi/symbols.h"

enum {
    NUMBERS = 1 << 25 /* how many calls can start before their tags are reused */
};

struct request {
    struct abi_coll_request super;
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

/*
 * ompi_request_complete is inline and has no symbol, so use ompi_grequest_complete. That does the
 * same, and also drops a reference, which abi_retain makes up for.
 */
static void complete(struct request *request)
{
    request->super.base.status.error = request->call.status;
    abi_retain(request);
    HAND_OVER(request);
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

/* A request holds a reference to its communicator, which the program may free during the call. */
static void destruct(struct abi_object *object)
{
    abi_release(((struct abi_request *) object)->owner);
}

static int free_request(struct abi_request **handle)
{
    struct abi_request *request = *handle;

    if (!abi_is_complete(request)) {
        return ABI_ERR_REQUEST;
    }
    TAKE_OVER(request);
    if (request->fortran_handle != ABI_UNDEFINED) {
        (void) mpi.opal_pointer_array_set_item(mpi.ompi_request_f_to_c_table,
                                               request->fortran_handle, NULL);
    }
    abi_release(request);
    *handle = abi_null_request();
    return ABI_SUCCESS;
}

static struct request *new_request(struct abi_communicator *comm)
{
    static abi_destructor *destructors[] = {destruct, NULL};
    static const struct abi_class request_class = {.destructors = destructors};
    struct request *request = abi_new(sizeof(*request), &request_class);

    if (request != NULL) {
        request->super.base.kind = ABI_COLL_REQUEST;
        request->super.base.state = ABI_REQUEST_ACTIVE;
        request->super.base.fortran_handle = ABI_UNDEFINED;
        request->super.base.free = free_request;
        request->super.base.owner = comm;
        abi_retain(comm);
    }
    return request;
}

/* Registers `progress` at the first nonblocking call, so that other jobs do not pay for it. */
static bool ensure_polling(void)
{
    if (!atomic_load(&is_polled)) {
        atomic_store(&is_polled, abi_poll_always(progress));
    }
    return atomic_load(&is_polled);
}

int mca_coll_fabric_start_request(struct mca_coll_fabric_module *module,
                                  const struct arguments *arguments,
                                  const struct fab_coll_call *outline, struct abi_request **handle)
{
    unsigned number = 1 + atomic_fetch_add(&module->nonblocking_calls, 1) % NUMBERS;
    struct request *request = ensure_polling() ? new_request(module->comm) : NULL;

    if (request == NULL) {
        return ABI_ERR_NO_MEM;
    }
    if (!mca_coll_fabric_start_call(&request->call, module, arguments, outline, number)) {
        abi_release(request);
        return ABI_ERR_NO_MEM;
    }
    *handle = &request->super.base;
    if (mca_coll_fabric_advance_call(&request->call)) {
        complete(request);
        return ABI_SUCCESS;
    }
    atomic_fetch_add(&active_count, 1);
    pthread_mutex_lock(&started.mutex);
    fab_queue_push(&started.queue, &request->node);
    pthread_mutex_unlock(&started.mutex);
    return ABI_SUCCESS;
}

/* Abandons any call that the program never waited for, because its communicator may be gone. */
void mca_coll_fabric_close_requests(void)
{
    atomic_store(&is_polled, false);
    atomic_store(&active_count, 0);
    started.queue = advancing.queue = (struct fab_queue){0};
}
