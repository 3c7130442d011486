/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's predefined datatypes as the elements of an accumulate. */
#ifndef MCA_OSC_FABRIC_DATATYPE_H
#define MCA_OSC_FABRIC_DATATYPE_H

#include "mca/abi/osc.h"
#include "mca/layout.h"

#pragma GCC visibility push(hidden)

/* Must precede mca_osc_fabric_element_of. Any thread may call it, any number of times. */
void mca_osc_fabric_find_types(void);

/* `type` must be predefined. Returns FAB_ELEMENT_COUNT if the type supports no reduction. */
enum fab_element mca_osc_fabric_element_of(const struct abi_mpi_datatype *type);

#pragma GCC visibility pop

#endif
