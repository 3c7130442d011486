/* SPDX-License-Identifier: BSD-3-Clause */
/* Reaches device memory through the accelerator framework, or through a build for CUDA. */
#include "mca/host/device.h"

#include "mca/host/symbols.h"
#include "mca/host/variables.h"

#if HOST_HAS_ACCELERATORS

void host_devices_open(void)
{
}

void host_devices_close(void)
{
}

/* Only the chosen component is still open, and that is "null" where there is no device. */
bool host_uses_devices(void)
{
    return host_variable("accelerator_null_major_version") == NULL;
}

bool host_is_on_device(const void *address)
{
    uint64_t flags;
    int device;

    return ompi.opal_accelerator->locate(address, &device, &flags) > 0;
}

bool host_copy_with_device(void *to, const void *from, size_t size, bool to_device)
{
    return ompi.opal_accelerator->copy(HOST_ANY_DEVICE, HOST_ANY_DEVICE, to, from, size,
                                       to_device ? HOST_TO_DEVICE : HOST_FROM_DEVICE)
           == HOST_SUCCESS;
}

#else

/* All are NULL unless the host was built for CUDA. */
static struct host_cuda cuda;

/*
 * This host starts CUDA only when a BTL asks. In a job without btl/tcp it would otherwise take
 * device memory for its own. The functions for that are in a library which ob1 brings along.
 */
void host_devices_open(void)
{
    const void *opal = (const void *) ompi.opal_convertor_pack;

    cuda = (struct host_cuda){
        .mca_common_cuda_stage_one_init = host_find_symbol(opal, "mca_common_cuda_stage_one_init"),
        .mca_common_cuda_fini = host_find_symbol(opal, "mca_common_cuda_fini"),
        .opal_cuda_check_bufs = host_find_symbol(opal, "opal_cuda_check_bufs"),
        .opal_cuda_memcpy_sync = host_find_symbol(opal, "opal_cuda_memcpy_sync"),
    };
    if (cuda.mca_common_cuda_stage_one_init != NULL) {
        /* By btl_finalize, ob1 is unloaded. */
        host_keep_loaded((const void *) cuda.mca_common_cuda_stage_one_init);
        (void) cuda.mca_common_cuda_stage_one_init();
    }
}

void host_devices_close(void)
{
    if (cuda.mca_common_cuda_fini != NULL) {
        cuda.mca_common_cuda_fini();
    }
}

bool host_uses_devices(void)
{
    return host_switch_is_on("opal_cuda_support");
}

bool host_is_on_device(const void *address)
{
    return cuda.opal_cuda_check_bufs != NULL && cuda.opal_cuda_check_bufs((char *) address, NULL);
}

bool host_copy_with_device(void *to, const void *from, size_t size, bool to_device)
{
    (void) to_device;
    return cuda.opal_cuda_memcpy_sync != NULL && cuda.opal_cuda_memcpy_sync(to, from, size) != NULL;
}

#endif
