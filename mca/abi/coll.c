/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds where struct abi_communicator_fields starts in a communicator. The members before it differ
 * between the releases of one series, and with their configure options, so the offset is found by
 * searching MPI_COMM_NULL for its known group and error handler.
 */
#include "mca/abi/mpi.h"

static size_t fields_offset;

size_t abi_fields_offset(void)
{
    return fields_offset;
}

struct abi_communicator_fields *abi_fields_of(struct abi_communicator *comm)
{
    return (void *) ((char *) comm + fields_offset);
}

static bool find_fields(void)
{
    const char *null = abi_find_in_libmpi("ompi_mpi_comm_null");
    const void *group = abi_find_in_libmpi("ompi_mpi_group_null");
    const void *handler = abi_find_in_libmpi("ompi_mpi_errors_are_fatal");
    size_t size = mpi.ompi_communicator_t_class->instance_size;

    for (size_t offset = 0; null != NULL && offset + sizeof(struct abi_communicator_fields) <= size;
         offset += sizeof(void *)) {
        const struct abi_communicator_fields *fields = (const void *) (null + offset);

        if (fields->group == group && fields->remote_group == group
            && fields->error_handler == handler) {
            fields_offset = offset;
            return true;
        }
    }
    return false;
}

bool abi_bind_communicators(void)
{
    return fields_offset != 0
           || (mpi.mca_coll_base_module_t_class->instance_size <= sizeof(struct abi_coll)
               && mpi.ompi_coll_base_nbc_request_t_class->instance_size
                      <= sizeof(struct abi_coll_request)
               && find_fields());
}
