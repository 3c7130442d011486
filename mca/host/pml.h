/* SPDX-License-Identifier: BSD-3-Clause */
/* As much of the PML as it takes to see it get ready. series.h explains the notation. */
#ifndef MCA_HOST_PML_H
#define MCA_HOST_PML_H

#include "mca/host/base.h"

#if HOST_POLLS_BEFORE_WORLD

struct host_communicator; /* = struct ompi_communicator_t */

typedef int host_add_communicator(struct host_communicator *comm);

struct host_pml { /* = mca_pml_base_module_t */
    void *unread[4];
    host_add_communicator *add_communicator; /* = pml_add_comm */
};

#endif

#endif
