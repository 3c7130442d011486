/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI's own declarations of all that mca/host declares. */
#include "opal_config.h"

#include "opal/datatype/opal_convertor.h"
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
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/group/group.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/op/op.h"
#include "ompi/request/grequest.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/win/win.h"

#if OPAL_MAJOR_VERSION >= 5
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/pmix/pmix-internal.h"
#else
#include "opal/mca/pmix/pmix.h"
#endif

#define WORDS(type) ((sizeof(type) + 7) / 8)
#define FROM_END(type, member) (sizeof(type) - offsetof(type, member))
