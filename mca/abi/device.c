/* SPDX-License-Identifier: BSD-3-Clause */
/* Accesses device memory through Open MPI's accelerator framework, or through its CUDA support. */
#include "mca/abi/device.h"

#include <string.h>

#include "mca/abi/symbols.h"
#include "mca/abi/variables.h"

#if ABI_HAS_ACCELERATORS

void abi_devices_open(void)
{
}

void abi_devices_close(void)
{
}

/* Without a device, Open MPI selects the accelerator component "null". */
bool abi_uses_devices(void)
{
    return strcmp(ompi.opal_accelerator_base_selected_component->base.name, "null") != 0;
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

/* These pointers are all NULL unless Open MPI was built for CUDA. */
static struct abi_cuda cuda;

/*
 * This series of Open MPI starts CUDA only when a BTL asks it to. Without this call, a job that has
 * no btl/tcp would mistake device memory for host memory. The CUDA functions are in a library that
 * is loaded along with ob1.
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
        /* abi_devices_close needs the library in btl_finalize, when ob1 is already unloaded. */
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
