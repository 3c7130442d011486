/* SPDX-License-Identifier: BSD-3-Clause */
/* Reaches device memory through the accelerator framework, or through a build for CUDA. */
#include "mca/abi/device.h"

#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

#if ABI_HAS_ACCELERATORS

void abi_devices_open(void)
{
}

void abi_devices_close(void)
{
}

/* Only the chosen component is still open, and that is "null" where there is no device. */
bool abi_uses_devices(void)
{
    return abi_variable("accelerator_null_major_version") == NULL;
}

bool abi_is_on_device(const void *address)
{
    uint64_t flags;
    int device;

    return ompi.opal_accelerator->locate(address, &device, &flags) > 0;
}

bool abi_copy_with_device(void *to, const void *from, size_t size, bool to_device)
{
    return ompi.opal_accelerator->copy(ABI_ANY_DEVICE, ABI_ANY_DEVICE, to, from, size,
                                       to_device ? ABI_TO_DEVICE : ABI_FROM_DEVICE)
           == ABI_SUCCESS;
}

#else

/* All are NULL unless the host was built for CUDA. */
static struct abi_cuda cuda;

/*
 * This host starts CUDA only when a BTL asks. In a job without btl/tcp it would otherwise take
 * device memory for its own. The functions for that are in a library which ob1 brings along.
 */
void abi_devices_open(void)
{
    const void *opal = (const void *) ompi.opal_convertor_pack;

    cuda = (struct abi_cuda){
        .mca_common_cuda_stage_one_init = abi_find_symbol(opal, "mca_common_cuda_stage_one_init"),
        .mca_common_cuda_fini = abi_find_symbol(opal, "mca_common_cuda_fini"),
        .opal_cuda_check_bufs = abi_find_symbol(opal, "opal_cuda_check_bufs"),
        .opal_cuda_memcpy_sync = abi_find_symbol(opal, "opal_cuda_memcpy_sync"),
    };
    if (cuda.mca_common_cuda_stage_one_init != NULL) {
        /* By btl_finalize, ob1 is unloaded. */
        abi_keep_loaded((const void *) cuda.mca_common_cuda_stage_one_init);
        (void) cuda.mca_common_cuda_stage_one_init();
    }
}

void abi_devices_close(void)
{
    if (cuda.mca_common_cuda_fini != NULL) {
        cuda.mca_common_cuda_fini();
    }
}

bool abi_uses_devices(void)
{
    return abi_switch_is_on("opal_cuda_support");
}

bool abi_is_on_device(const void *address)
{
    return cuda.opal_cuda_check_bufs != NULL && cuda.opal_cuda_check_bufs((char *) address, NULL);
}

bool abi_copy_with_device(void *to, const void *from, size_t size, bool to_device)
{
    (void) to_device;
    return cuda.opal_cuda_memcpy_sync != NULL && cuda.opal_cuda_memcpy_sync(to, from, size) != NULL;
}

#endif
