/* SPDX-License-Identifier: BSD-3-Clause */
/* Every difference between Open MPI 4.1 and 5.0. */
#ifndef MCA_BTL_FABRIC_COMPAT_H
#define MCA_BTL_FABRIC_COMPAT_H

#include "opal_config.h"

#include "mca/symbols.h"

#include "opal/mca/btl/btl.h"
#include "opal/util/proc.h"

#if OPAL_MAJOR_VERSION >= 5

#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/pmix/pmix-internal.h"

#define COMPAT_REMOTE_COMPLETION MCA_BTL_FLAGS_RDMA_REMOTE_COMPLETION
#define COMPAT_CRASHES_WITHOUT_BTL false
/* osc/rdma runs over any BTL here, so which osc component wins does not depend on us. */
#define COMPAT_BTL_DECIDES_OSC false
#define COMPAT_GUARDS_OSC_RDMA 0
#define COMPAT_AWAITS_MISSING_KEYS true

static inline void compat_deliver(mca_btl_base_module_t *btl,
                                  struct mca_btl_base_endpoint_t *endpoint, mca_btl_base_tag_t tag,
                                  const mca_btl_active_message_callback_t *handler,
                                  mca_btl_base_segment_t *segment)
{
    const mca_btl_base_receive_descriptor_t descriptor = {
        .endpoint = endpoint,
        .des_segments = segment,
        .des_segment_count = 1,
        .tag = tag,
        .cbdata = handler->cbdata,
    };

    handler->cbfunc(btl, &descriptor);
}

static inline uint32_t compat_job_size(void)
{
    return opal_process_info.num_procs;
}

static inline void compat_remove_at_exit(const char *path)
{
    (void) opal_pmix_register_cleanup((char *) path, false, false, false);
}

static inline bool compat_abort_job(const char *reason)
{
    return PMIx_Abort(1, reason, NULL, 0) == PMIX_SUCCESS;
}

static inline bool compat_publish(const char *key, const void *data, size_t size)
{
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *) data, size}};

    return PMIx_Put(PMIX_GLOBAL, key, &value) == PMIX_SUCCESS;
}

/* Returns memory to free, or NULL. Unless `at_once`, this waits for the key, if need be for ever.
 */
static inline void *compat_look_up(const char *key, opal_process_name_t name, bool at_once,
                                   size_t *size)
{
    pmix_info_t limit = {.key = PMIX_IMMEDIATE, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t proc = {.rank = name.vpid};
    pmix_value_t *value = NULL;
    void *data = NULL;

    if (opal_pmix_convert_jobid(proc.nspace, name.jobid) != OPAL_SUCCESS
        || PMIx_Get(&proc, key, at_once ? &limit : NULL, at_once, &value) != PMIX_SUCCESS) {
        return NULL;
    }
    if (value->type == PMIX_BYTE_OBJECT) {
        data = value->data.bo.bytes;
        *size = value->data.bo.size;
    }
    free(value);
    return data;
}

/* Whether the data lies in one piece that the processor can read. */
static inline bool compat_is_plain(const opal_convertor_t *convertor)
{
    return !opal_convertor_need_buffers(convertor) && !opal_convertor_on_device(convertor);
}

static inline bool compat_on_device(const void *address)
{
    int device;
    uint64_t flags;

    return opal_accelerator.check_addr(address, &device, &flags) > 0;
}

static inline int compat_device_copy(void *to, const void *from, size_t size, bool to_device)
{
    return opal_accelerator.mem_copy(
        MCA_ACCELERATOR_NO_DEVICE_ID, MCA_ACCELERATOR_NO_DEVICE_ID, to, from, size,
        to_device ? MCA_ACCELERATOR_TRANSFER_HTOD : MCA_ACCELERATOR_TRANSFER_DTOH);
}

#else

#include "opal/mca/pmix/pmix.h"

#define COMPAT_REMOTE_COMPLETION 0
#define COMPAT_CRASHES_WITHOUT_BTL true
/* osc/rdma outranks the other osc components here, but only over a BTL with atomics. */
#define COMPAT_BTL_DECIDES_OSC true
#define COMPAT_GUARDS_OSC_RDMA 1
#define COMPAT_AWAITS_MISSING_KEYS false

static inline void compat_deliver(mca_btl_base_module_t *btl,
                                  struct mca_btl_base_endpoint_t *endpoint, mca_btl_base_tag_t tag,
                                  const mca_btl_active_message_callback_t *handler,
                                  mca_btl_base_segment_t *segment)
{
    mca_btl_base_descriptor_t descriptor; /* receivers read only the segments */

    (void) endpoint;
    descriptor.des_segments = segment;
    descriptor.des_segment_count = 1;
    handler->cbfunc(btl, tag, &descriptor, handler->cbdata);
}

/* 0 if the launcher does not say. */
static inline uint32_t compat_job_size(void)
{
    opal_process_name_t job = {.jobid = OPAL_PROC_MY_NAME.jobid, .vpid = OPAL_VPID_WILDCARD};
    opal_value_t *value = NULL;
    uint32_t size;

    if (opal_pmix.get(&job, OPAL_PMIX_JOB_SIZE, NULL, &value) != OPAL_SUCCESS || value == NULL) {
        return 0;
    }
    size = value->data.uint32;
    OBJ_RELEASE(value);
    return size;
}

static inline void compat_remove_at_exit(const char *path)
{
    if (opal_pmix.register_cleanup != NULL) {
        (void) opal_pmix.register_cleanup((char *) path, false, false, false);
    }
}

static inline bool compat_abort_job(const char *reason)
{
    return opal_pmix.abort != NULL && opal_pmix.abort(1, reason, NULL) == OPAL_SUCCESS;
}

static inline bool compat_publish(const char *key, const void *data, size_t size)
{
    opal_value_t value = {
        .key = (char *) key, .type = OPAL_BYTE_OBJECT, .data.bo = {(int32_t) size, (void *) data}};

    return opal_pmix.put(OPAL_PMIX_GLOBAL, &value) == OPAL_SUCCESS;
}

/* Returns memory to free, or NULL. This launcher answers as soon as it has the rank's keys. */
static inline void *compat_look_up(const char *key, opal_process_name_t name, bool at_once,
                                   size_t *size)
{
    opal_value_t *value = NULL;
    void *data;

    (void) at_once;
    if (opal_pmix.get(&name, key, NULL, &value) != OPAL_SUCCESS || value == NULL) {
        return NULL;
    }
    data = value->data.bo.bytes;
    *size = (size_t) value->data.bo.size;
    value->data.bo.bytes = NULL;
    OBJ_RELEASE(value);
    return data;
}

/* Here a device buffer always needs packing, so ob1 never hands over its address. */
static inline bool compat_is_plain(const opal_convertor_t *convertor)
{
    return !opal_convertor_need_buffers(convertor);
}

/* osc/rdma does, for the origin of a put or a get. Only a host that was built for CUDA has these.
 */
extern struct compat_cuda {
    bool (*check)(const void *address, const void *another);
    void *(*copy)(void *to, const void *from, size_t size);
} compat_cuda;

static inline bool compat_on_device(const void *address)
{
    return compat_cuda.check != NULL && compat_cuda.check(address, NULL);
}

static inline int compat_device_copy(void *to, const void *from, size_t size, bool to_device)
{
    (void) to_device;
    return compat_cuda.copy != NULL && compat_cuda.copy(to, from, size) != NULL
               ? OPAL_SUCCESS
               : OPAL_ERR_NOT_SUPPORTED;
}

#endif

/* What ompi_mpi_state holds from just before the barrier of MPI_Finalize until it returns. */
#define COMPAT_IN_MPI_FINALIZE 4

/* Any release of a series loads the plugin, so these take the one that has. */

static inline bool compat_has_faulty_osc_rdma(int release)
{
    return OPAL_MAJOR_VERSION == 4 && release <= 4;
}

/* With derived datatypes, and beyond repair from outside. */
static inline bool compat_breaks_accumulates(int release)
{
    return OPAL_MAJOR_VERSION == 4 && release == 0;
}

/*
 * From 4.1.1 to 4.1.4, osc/rdma hangs on a dynamic window: it takes the target's region lock
 * exclusively, reads the region count into its stack frame, and then waits for a share of the lock
 * that it holds. These follow that sequence in each thread, so that the last step can be granted.
 */
#define COMPAT_EXCLUSIVE_LOCK (UINT64_C(1) << 63)

struct compat_region_lock {
    uint64_t address;
    bool counted;
};

static inline bool compat_locks_regions_twice(int release)
{
    return OPAL_MAJOR_VERSION == 4 && release >= 1 && release <= 4;
}

static inline void compat_note_swap(struct compat_region_lock *lock, uint64_t address,
                                    uint64_t compare, uint64_t value)
{
    if (compare == 0 && value == COMPAT_EXCLUSIVE_LOCK) {
        *lock = (struct compat_region_lock){.address = address};
    }
}

static inline void compat_note_get(struct compat_region_lock *lock, uint64_t address, size_t size,
                                   const void *context)
{
    const uint64_t count_offset = 16;
    const uintptr_t frame_size = 4096;

    if (size == sizeof(uint64_t)
        && (uintptr_t) context - (uintptr_t) __builtin_frame_address(0) < frame_size) {
        lock->counted |= address == lock->address + count_offset;
    }
}

static inline bool compat_wants_own_lock(struct compat_region_lock *lock, uint64_t address,
                                         mca_btl_base_atomic_op_t op, uint64_t operand)
{
    bool counted = address == lock->address && lock->counted;

    if (address == lock->address) {
        *lock = (struct compat_region_lock){0};
    }
    return counted && op == MCA_BTL_ATOMIC_ADD && operand == 1;
}

#endif
