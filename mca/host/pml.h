/* SPDX-License-Identifier: BSD-3-Clause */
/* The PML, which matches MPI's messages. series.h explains the notation. */
#ifndef MCA_HOST_PML_H
#define MCA_HOST_PML_H

#include "mca/host/objects.h"

enum {
    HOST_STANDARD_SEND = 4 /* = MCA_PML_BASE_SEND_STANDARD */
};

typedef int host_add_communicator(struct host_communicator *comm);
typedef int host_start_receive(void *data, size_t count, struct host_mpi_datatype *type, int source,
                               int tag, struct host_communicator *comm,
                               struct host_request **request);
typedef int host_start_send(const void *data, size_t count, struct host_mpi_datatype *type,
                            int target, int tag, unsigned mode, struct host_communicator *comm,
                            struct host_request **request);

struct host_pml { /* = mca_pml_base_module_t */
    void *unread[4];
    host_add_communicator *add_communicator; /* = pml_add_comm */
    void *unread_before_receive[HOST_SLOTS_BEFORE_RECEIVE];
    host_start_receive *start_receive; /* = pml_irecv */
    void *unread_before_send[2];
    host_start_send *start_send; /* = pml_isend */
};

#endif
