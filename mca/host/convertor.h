/* SPDX-License-Identifier: BSD-3-Clause */
/* Where the data of a send lies. */
#ifndef MCA_HOST_CONVERTOR_H
#define MCA_HOST_CONVERTOR_H

#include "btl_fabric/util/basics.h"
#include "mca/host/base.h"

/* Whether the data is one block that the processor can read, and may send as it is. */
static inline bool host_is_plain(const struct host_convertor *convertor)
{
    const uint32_t judged = HOST_CONVERTS_NOTHING | HOST_ON_DEVICE | HOST_ITEMS_ARE_ADJACENT;
    uint32_t kind = convertor->flags & judged;

    if (FAB_LIKELY(kind == (HOST_CONVERTS_NOTHING | HOST_ITEMS_ARE_ADJACENT))) {
        return true;
    }
    return kind == HOST_CONVERTS_NOTHING && convertor->count == 1
           && (convertor->flags & HOST_ITEM_IS_CONTIGUOUS);
}

/* The next byte of plain data. */
static inline void *host_next_byte(const struct host_convertor *convertor)
{
    return convertor->buffer + convertor->datatype->first_byte + convertor->position;
}

/* Tries the two functions above on a convertor of the host's making. */
bool host_convertor_fits(void);

#endif
