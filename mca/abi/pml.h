/* SPDX-License-Identifier: BSD-3-Clause */
/* The PML, which matches MPI's messages. series.h explains the notation. */
#ifndef MCA_ABI_PML_H
#define MCA_ABI_PML_H

#include "mca/abi/objects.h"

enum {
    ABI_SYNCHRONOUS_SEND = 0, /* = MCA_PML_BASE_SEND_SYNCHRONOUS */
    ABI_STANDARD_SEND = 4,    /* = MCA_PML_BASE_SEND_STANDARD */
};

typedef int abi_add_communicator(struct abi_communicator *comm);
typedef int abi_start_receive(void *data, size_t count, struct abi_mpi_datatype *type, int source,
                              int tag, struct abi_communicator *comm, struct abi_request **request);
typedef int abi_start_send(const void *data, size_t count, struct abi_mpi_datatype *type,
                           int target, int tag, unsigned mode, struct abi_communicator *comm,
                           struct abi_request **request);

struct abi_pml { /* = mca_pml_base_module_t */
    void *unread[4];
    abi_add_communicator *add_communicator; /* = pml_add_comm */
    void *unread_before_receive[ABI_SLOTS_BEFORE_RECEIVE];
    abi_start_receive *start_receive; /* = pml_irecv */
    void *unread_before_send[2];
    abi_start_send *start_send; /* = pml_isend */
};

#endif
