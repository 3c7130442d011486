/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out from a buffer's MPI datatype where its bytes are in memory. */
#ifndef MCA_BTL_FABRIC_LAYOUT_H
#define MCA_BTL_FABRIC_LAYOUT_H

#include "btl_fabric/common/layout.h"
#include "mca/abi/objects.h"

#pragma GCC visibility push(hidden)

/* A buffer as an MPI call describes it. A zeroed structure means no buffer. */
struct buffer {
    const void *base;
    size_t count;
    struct abi_mpi_datatype *type;
};

/* Storage for the runs of a layout. A zeroed structure is empty. */
struct runs {
    struct fab_run only;
    struct fab_run *several; /* NULL if there is only one run; otherwise the caller frees it */
};

static inline const struct abi_datatype *
mca_btl_fabric_opal_datatype(const struct abi_mpi_datatype *type)
{
    return (const struct abi_datatype *) type;
}

static inline size_t mca_btl_fabric_length(const struct buffer *buffer)
{
    return buffer->count > 0 ? buffer->count * mca_btl_fabric_opal_datatype(buffer->type)->size : 0;
}

/* Fills in `layout` for `buffer`, which must not be empty. Returns false if out of memory. */
bool mca_btl_fabric_lay_out(const struct buffer *buffer, struct runs *runs,
                            struct fab_layout *layout);

#pragma GCC visibility pop

#endif
