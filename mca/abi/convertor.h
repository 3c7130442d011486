/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the data of a send in memory, from Open MPI's convertor. */
#ifndef MCA_ABI_CONVERTOR_H
#define MCA_ABI_CONVERTOR_H

#include "btl_fabric/util/basics.h"
#include "mca/abi/base.h"

/* Whether the data is plain: one contiguous block in host memory that needs no conversion. */
static inline bool abi_is_plain(const struct abi_convertor *convertor)
{
    const uint32_t judged = ABI_CONVERTS_NOTHING | ABI_ON_DEVICE | ABI_ITEMS_ARE_ADJACENT;
    uint32_t kind = convertor->flags & judged;

    if (FAB_LIKELY(kind == (ABI_CONVERTS_NOTHING | ABI_ITEMS_ARE_ADJACENT))) {
        return true;
    }
    return kind == ABI_CONVERTS_NOTHING && convertor->count == 1
           && (convertor->flags & ABI_ITEM_IS_CONTIGUOUS);
}

/* The address of the next byte to send. The data must be plain. */
static inline void *abi_next_byte(const struct abi_convertor *convertor)
{
    return convertor->buffer + convertor->datatype->first_byte + convertor->position;
}

/* Tests abi_is_plain and abi_next_byte on a convertor that Open MPI has prepared. */
bool abi_convertor_fits(void);

#endif
