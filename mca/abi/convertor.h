/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the data of a send lies. */
#ifndef MCA_ABI_CONVERTOR_H
#define MCA_ABI_CONVERTOR_H

#include "btl_fabric/util/basics.h"
#include "mca/abi/base.h"

/* Whether the data is one block that the processor can read, and may send as it is. */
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

/* The next byte of plain data. */
static inline void *abi_next_byte(const struct abi_convertor *convertor)
{
    return convertor->buffer + convertor->datatype->first_byte + convertor->position;
}

/* Tries the two functions above on a convertor of the host's making. */
bool abi_convertor_fits(void);

#endif
