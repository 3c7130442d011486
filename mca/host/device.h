/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory on a GPU, which only the host can read and write. series.h explains the notation. */
#ifndef MCA_HOST_DEVICE_H
#define MCA_HOST_DEVICE_H

#include "mca/host/base.h"

#if HOST_HAS_ACCELERATORS

enum {
    HOST_ANY_DEVICE = -1, /* = MCA_ACCELERATOR_NO_DEVICE_ID */
    HOST_TO_DEVICE = 2,   /* = MCA_ACCELERATOR_TRANSFER_HTOD */
    HOST_FROM_DEVICE = 3, /* = MCA_ACCELERATOR_TRANSFER_DTOH */
};

typedef int host_locate(const void *address, int *device, uint64_t *flags);
typedef int host_copy(int to_device, int from_device, void *to, const void *from, size_t size,
                      unsigned direction);

struct host_accelerator { /* = opal_accelerator_base_module_t */
    host_locate *locate;  /* = check_addr */
    void *unread[HOST_SLOTS_BEFORE_COPY];
    host_copy *copy; /* = mem_copy */
};

#else

/* Only a build for CUDA installs the headers of these. */
struct host_cuda { /* = unchecked */
    int (*mca_common_cuda_stage_one_init)(void);
    void (*mca_common_cuda_fini)(void);
    bool (*opal_cuda_check_bufs)(char *one, char *another);
    void *(*opal_cuda_memcpy_sync)(void *to, const void *from, size_t size);
};

#endif

/* Between these two, the host tells device memory from other memory, if it can at all. */
void host_devices_open(void);
void host_devices_close(void);

/* Whether any buffer of this process may be on a device. */
bool host_uses_devices(void);

bool host_is_on_device(const void *address);
bool host_copy_with_device(void *to, const void *from, size_t size, bool to_device);

#endif
