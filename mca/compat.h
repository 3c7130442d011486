/* SPDX-License-Identifier: BSD-3-Clause */
/* Every difference between Open MPI 4.1 and 5.0. */
#ifndef MCA_BTL_FABRIC_COMPAT_H
#define MCA_BTL_FABRIC_COMPAT_H

#include "opal_config.h"

#include "opal/mca/btl/btl.h"
#include "opal/util/proc.h"

#if OPAL_MAJOR_VERSION >= 5

#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/pmix/pmix-internal.h"

#define COMPAT_MODEX_SCOPE PMIX_GLOBAL
#define COMPAT_REMOTE_COMPLETION MCA_BTL_FLAGS_RDMA_REMOTE_COMPLETION
#define COMPAT_CRASHES_WITHOUT_BTL false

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

#define COMPAT_MODEX_SCOPE OPAL_PMIX_GLOBAL
#define COMPAT_REMOTE_COMPLETION 0
#define COMPAT_CRASHES_WITHOUT_BTL true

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
    uint32_t size = 0;
    uint32_t *result = &size;
    int status;

    OPAL_MODEX_RECV_VALUE(status, OPAL_PMIX_JOB_SIZE, &job, &result, OPAL_UINT32);
    return status == OPAL_SUCCESS ? size : 0;
}

static inline void compat_remove_at_exit(const char *path)
{
    if (opal_pmix.register_cleanup != NULL) {
        (void) opal_pmix.register_cleanup((char *) path, false, false, false);
    }
}

/* Here a device buffer always needs packing, so ob1 never hands over its address. */
static inline bool compat_is_plain(const opal_convertor_t *convertor)
{
    return !opal_convertor_need_buffers(convertor);
}

static inline bool compat_on_device(const void *address)
{
    (void) address;
    return false;
}

static inline int compat_device_copy(void *to, const void *from, size_t size, bool to_device)
{
    (void) to, (void) from, (void) size, (void) to_device;
    return OPAL_ERR_NOT_SUPPORTED;
}

#endif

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

static inline bool compat_locks_regions_twice(void)
{
    return OPAL_MAJOR_VERSION == 4 && OPAL_RELEASE_VERSION >= 1 && OPAL_RELEASE_VERSION <= 4;
}

static inline void compat_note_swap(struct compat_region_lock *lock, uint64_t address,
                                    uint64_t compare, uint64_t value)
{
    if (compat_locks_regions_twice() && compare == 0 && value == COMPAT_EXCLUSIVE_LOCK) {
        *lock = (struct compat_region_lock){.address = address};
    }
}

static inline void compat_note_get(struct compat_region_lock *lock, uint64_t address, size_t size,
                                   const void *context)
{
    const uint64_t count_offset = 16;
    const uintptr_t frame_size = 4096;

    if (compat_locks_regions_twice() && size == sizeof(uint64_t)
        && (uintptr_t) context - (uintptr_t) __builtin_frame_address(0) < frame_size) {
        lock->counted |= address == lock->address + count_offset;
    }
}

static inline bool compat_wants_own_lock(struct compat_region_lock *lock, uint64_t address,
                                         mca_btl_base_atomic_op_t op, uint64_t operand)
{
    bool counted = compat_locks_regions_twice() && address == lock->address && lock->counted;

    if (compat_locks_regions_twice() && address == lock->address) {
        *lock = (struct compat_region_lock){0};
    }
    return counted && op == MCA_BTL_ATOMIC_ADD && operand == 1;
}

/* The modex gives OPAL's codes in 4.1 and PMIx's in 5.0. Success is zero in both. */
static inline bool compat_publish(const char *key, const void *data, size_t size)
{
    int status;

    OPAL_MODEX_SEND_STRING(status, COMPAT_MODEX_SCOPE, (char *) key, (void *) data, size);
    return status == 0;
}

/* Returns memory to free, or NULL. */
static inline void *compat_look_up(const char *key, opal_process_name_t name, size_t *size)
{
    uint8_t *data = NULL;
    int status;

    OPAL_MODEX_RECV_STRING(status, key, &name, &data, size);
    return status == 0 ? data : NULL;
}

#endif
