/* SPDX-License-Identifier: BSD-3-Clause */
/* Includes Open MPI's own declarations of everything that mca/abi declares. */
#include "opal_config.h"

#include "opal/datatype/opal_convertor.h"
#include "opal/datatype/opal_datatype_internal.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/installdirs/installdirs.h"
#include "opal/mca/memory/base/base.h"
#include "opal/mca/rcache/base/base.h"
#include "opal/memoryhooks/memory.h"
#include "opal/runtime/opal_params.h"
#include "opal/util/arch.h"
#include "opal/util/proc.h"

#include "ompi/mca/pml/pml.h"
#include "ompi/mca/pml/base/pml_base_request.h"
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/group/group.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/op/op.h"
#include "ompi/request/grequest.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/win/win.h"

#if OPAL_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"
#else
#include "opal/mca/pmix/pmix.h"
#endif

#define WORDS(type) ((sizeof(type) + 7) / 8)
#define FROM_END(type, member) (sizeof(type) - offsetof(type, member))
#define AFTER_GROUP(member) \
    (offsetof(ompi_communicator_t, member) - offsetof(ompi_communicator_t, c_local_group))
#define TABLE_SLOT(name) (offsetof(mca_coll_base_comm_coll_t, coll_##name) / (2 * sizeof(void *)))
#define SAME_SLOT(name)                            \
    (offsetof(mca_coll_base_module_t, coll_##name) \
     == offsetof(mca_coll_base_module_t, coll_allgather) + TABLE_SLOT(name) * sizeof(void *))
#define SAME_SLOTS(name) (SAME_SLOT(name) && SAME_SLOT(i##name))
#define ALL_IN_SAME_SLOTS                                                                      \
    (SAME_SLOTS(allgather) && SAME_SLOTS(allgatherv) && SAME_SLOTS(allreduce)                  \
     && SAME_SLOTS(alltoall) && SAME_SLOTS(barrier) && SAME_SLOTS(bcast) && SAME_SLOTS(reduce) \
     && SAME_SLOTS(reduce_scatter) && SAME_SLOTS(reduce_scatter_block))
#define FREE_TAG(tag) ((tag) < MCA_COLL_BASE_TAG_NEIGHBOR_END ? (tag) : 0)
