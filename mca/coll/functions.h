/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI's collective calls, as a coll module receives them. */
#ifndef MCA_COLL_FABRIC_FUNCTIONS_H
#define MCA_COLL_FABRIC_FUNCTIONS_H

#include "mca/abi/coll.h"

/* Sets the module's function for each call that coll/fabric may serve. */
void mca_coll_fabric_offer_functions(struct abi_coll *module) __attribute__((visibility("hidden")));

#endif
