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
