/* SPDX-License-Identifier: BSD-3-Clause */
/* GPU memory, which the plugin accesses only through Open MPI. series.h explains the notation. */
#ifndef MCA_ABI_DEVICE_H
#define MCA_ABI_DEVICE_H

#include "mca/abi/base.h"

#if ABI_HAS_ACCELERATORS

enum {
    ABI_ANY_DEVICE = -1, /* = MCA_ACCELERATOR_NO_DEVICE_ID */
    ABI_TO_DEVICE = 2,   /* = MCA_ACCELERATOR_TRANSFER_HTOD */
    ABI_FROM_DEVICE = 3, /* = MCA_ACCELERATOR_TRANSFER_DTOH */
};

typedef int abi_locate(const void *address, int *device, uint64_t *flags);
typedef int abi_copy(int to_device, int from_device, void *to, const void *from, size_t size,
                     unsigned direction);

struct abi_accelerator { /* = opal_accelerator_base_module_t */
    abi_locate *locate;  /* = check_addr */
    void *unread[ABI_SLOTS_BEFORE_COPY];
    abi_copy *copy; /* = mem_copy */
};

struct abi_accelerator_component { /* = opal_accelerator_base_component_t */
    struct abi_component base;     /* = base_version */
};

#else

/* Only a build of Open MPI for CUDA installs the headers that declare these functions. */
struct abi_cuda { /* = unchecked */
    int (*mca_common_cuda_stage_one_init)(void);
    void (*mca_common_cuda_fini)(void);
    bool (*opal_cuda_check_bufs)(char *one, char *another);
    void *(*opal_cuda_memcpy_sync)(void *to, const void *from, size_t size);
};

#endif

/* Between these two calls, Open MPI tells device memory from host memory, if it supports any. */
void abi_devices_open(void);
void abi_devices_close(void);

/* Whether any buffer of this process may be on a device. */
bool abi_uses_devices(void);

bool abi_is_on_device(const void *address);
bool abi_copy_with_device(void *to, const void *from, size_t size, bool to_device);

#endif
