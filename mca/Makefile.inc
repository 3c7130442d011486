# SPDX-License-Identifier: BSD-3-Clause
# The plugin: Open MPI's side of it, and the transport. They are compiled as one, so that the path
# of a small message can be optimized across files.

# What any library needs to find its host, and to step aside if it does not fit.
abi_entry_sources = \
    mca/abi/base.h \
    mca/abi/btl.h \
    mca/abi/device.h \
    mca/abi/fit.c mca/abi/fit.h \
    mca/abi/launcher.h \
    mca/abi/series.h \
    mca/abi/symbols.c mca/abi/symbols.h \
    mca/abi/variables.c mca/abi/variables.h \
    mca/component.h

component_LTLIBRARIES += mca/mca_btl_fabric.la

mca_mca_btl_fabric_la_SOURCES = $(btl_fabric_libtransport_la_SOURCES) $(component_sources)
component_sources = $(abi_entry_sources) \
    mca/abi/coll.c mca/abi/coll.h \
    mca/abi/convertor.c mca/abi/convertor.h \
    mca/abi/device.c \
    mca/abi/launcher.c \
    mca/abi/mpi.c mca/abi/mpi.h \
    mca/abi/ob1.h \
    mca/abi/objects.h \
    mca/abi/osc.h \
    mca/abi/pml.h \
    mca/agent.c \
    mca/barriers.c \
    mca/btl_fabric.h \
    mca/coll/call.c mca/coll/call.h \
    mca/coll/counters.c mca/coll/counters.h \
    mca/coll/entry.h \
    mca/coll/functions.c mca/coll/functions.h \
    mca/coll/module.h \
    mca/coll/offer.c mca/coll/offer.h \
    mca/coll/request.c mca/coll/request.h \
    mca/coll/select.c \
    mca/component.c \
    mca/exit.c \
    mca/failure.c \
    mca/handover.h \
    mca/kallsyms.c \
    mca/layout.c mca/layout.h \
    mca/libfabric.c \
    mca/messages.c \
    mca/monitor.c \
    mca/osc/access.c \
    mca/osc/datatype.c mca/osc/datatype.h \
    mca/osc/entry.h \
    mca/osc/module.h \
    mca/osc/ranks.c mca/osc/ranks.h \
    mca/osc/select.c \
    mca/osc/sm.c \
    mca/osc/synchronize.c \
    mca/osc_rdma.c \
    mca/params.c \
    mca/pool.c mca/pool.h \
    mca/procs.c \
    mca/queues.c mca/queues.h \
    mca/rdma.c \
    mca/registration.c \
    mca/report.c \
    mca/send.c \
    mca/site.c \
    mca/spelling.c

# Open MPI takes any file in mca/.libs whose name starts with mca_ for a plugin, even an object.
mca_mca_btl_fabric_la_SHORTNAME = fabric

mca_mca_btl_fabric_la_CFLAGS = $(AM_CFLAGS) $(ABI_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) \
    $(LTO_CFLAGS) -fvisibility=hidden

# Open MPI and libfabric are found at run time: see abi/symbols.h and libfabric.c.
mca_mca_btl_fabric_la_LIBADD = $(HWLOC_LIBS) -ldl -lm

# nodelete: the count of MPI sessions outlives each of them.
# symbolic: the chooser, which is loaded first, has a component of the same name.
COMPONENT_LDFLAGS = -module -avoid-version -shared -Wl,-z,now -Wl,-Bsymbolic \
    -Wl,--version-script=$(srcdir)/mca/exports.map
mca_mca_btl_fabric_la_LDFLAGS = $(COMPONENT_LDFLAGS) -Wl,-z,nodelete \
    $(LIBFABRIC_RPATH)
EXTRA_mca_mca_btl_fabric_la_DEPENDENCIES = mca/exports.map
EXTRA_DIST += mca/exports.map

# Every Open MPI of a user loads this one, so it brings no library, not even a sanitizer's.
noinst_LTLIBRARIES += mca/libchooser.la
mca_libchooser_la_SOURCES = mca/chooser.c $(abi_entry_sources)
mca_libchooser_la_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(ABI_CFLAGS) -fvisibility=hidden
mca_libchooser_la_SHORTNAME = chooser
mca_libchooser_la_LIBADD = -ldl
mca_libchooser_la_LDFLAGS = $(COMPONENT_LDFLAGS) -rpath /nowhere

# These two fit any series, so like the chooser they lie in a shared folder as they are.
component_LTLIBRARIES += mca/mca_osc_fabric.la mca/mca_coll_fabric.la
mca_mca_osc_fabric_la_SOURCES = mca/osc/component.c mca/abi/symbols.c mca/abi/variables.c
mca_mca_osc_fabric_la_CFLAGS = $(mca_libchooser_la_CFLAGS)
mca_mca_osc_fabric_la_SHORTNAME = osc
mca_mca_osc_fabric_la_LIBADD = -ldl
mca_mca_osc_fabric_la_LDFLAGS = $(COMPONENT_LDFLAGS)

mca_mca_coll_fabric_la_SOURCES = mca/coll/component.c mca/abi/symbols.c mca/abi/variables.c
mca_mca_coll_fabric_la_CFLAGS = $(mca_libchooser_la_CFLAGS)
mca_mca_coll_fabric_la_SHORTNAME = coll
mca_mca_coll_fabric_la_LIBADD = -ldl
mca_mca_coll_fabric_la_LDFLAGS = $(COMPONENT_LDFLAGS)
