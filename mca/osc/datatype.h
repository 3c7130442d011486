/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's predefined datatypes as the elements of an accumulate. */
#ifndef MCA_OSC_FABRIC_DATATYPE_H
#define MCA_OSC_FABRIC_DATATYPE_H

#include "mca/abi/osc.h"
#include "mca/layout.h"

#pragma GCC visibility push(hidden)

/* Comes before mca_osc_fabric_element_of. Any thread may call it, any number of times. */
void mca_osc_fabric_find_types(void);

/* For a predefined datatype. FAB_ELEMENT_COUNT if nothing can be computed with it. */
enum fab_element mca_osc_fabric_element_of(const struct abi_mpi_datatype *type);

#pragma GCC visibility pop

#endif
