/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks the convertor's layout at run time. It has changed without a change in Open MPI's version
 * number, and with a wrong layout the plugin would send garbage.
 */
#include "mca/abi/convertor.h"

#include "mca/abi/symbols.h"

bool abi_convertor_fits(void)
{
    unsigned char data[11] = {0};
    unsigned char packed[3];
    struct iovec vector = {packed, sizeof(packed)};
    uint32_t vector_count = 1;
    size_t size = sizeof(packed);
    struct abi_convertor *convertor;
    bool fits;

    if (ompi.opal_convertor_t_class->instance_size < sizeof(*convertor)) {
        return false;
    }
    convertor = ompi.opal_convertor_create((int32_t) *ompi.opal_local_arch, 0);
    if (convertor == NULL) {
        return false;
    }
    /* CUDA must not start before the program has chosen its device. */
    convertor->flags |= ABI_LEAVE_DEVICE_ALONE;
    fits = ompi.opal_convertor_prepare_for_send(convertor, ompi.opal_datatype_uint1, sizeof(data),
                                                data)
               == ABI_SUCCESS
           && ompi.opal_convertor_pack(convertor, &vector, &vector_count, &size) >= 0
           && convertor->datatype == ompi.opal_datatype_uint1 && convertor->count == sizeof(data)
           && abi_is_plain(convertor) && abi_next_byte(convertor) == data + sizeof(packed);
    abi_delete(convertor, ompi.opal_convertor_t_class);
    return fits;
}
