/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's datatypes in the transport's terms: layouts and elements. */
#ifndef MCA_OSC_FABRIC_DATATYPE_H
#define MCA_OSC_FABRIC_DATATYPE_H

#include "btl_fabric/win/layout.h"
#include "mca/host/osc.h"

#pragma GCC visibility push(hidden)

/* A buffer as MPI names it. All zeroes is none. */
struct buffer {
    const void *base;
    size_t count;
    struct host_mpi_datatype *type;
};

/* Holds the runs of a layout. All zeroes is empty. */
struct runs {
    struct fab_run only;
    struct fab_run *several; /* NULL if there is only one; otherwise its user frees it */
};

static inline const struct host_datatype *mca_osc_fabric_shape(const struct host_mpi_datatype *type)
{
    return (const struct host_datatype *) type;
}

static inline size_t mca_osc_fabric_length(const struct buffer *buffer)
{
    return buffer->count > 0 ? buffer->count * mca_osc_fabric_shape(buffer->type)->size : 0;
}

/* The buffer must not be empty. False for want of memory. */
bool mca_osc_fabric_lay_out(const struct buffer *buffer, struct runs *runs,
                            struct fab_layout *layout);

/* Comes before mca_osc_fabric_element_of. Any thread may call it, any number of times. */
void mca_osc_fabric_find_types(void);

/* For a predefined datatype. FAB_ELEMENT_COUNT if nothing can be computed with it. */
enum fab_element mca_osc_fabric_element_of(const struct host_mpi_datatype *type);

#pragma GCC visibility pop

#endif
