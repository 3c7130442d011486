# SPDX-License-Identifier: BSD-3-Clause
# The plugin: Open MPI's side, linked with the transport.

component_LTLIBRARIES += mca/mca_btl_fabric.la

# The transport is compiled again, to be optimized together with its caller.
mca_mca_btl_fabric_la_SOURCES = $(btl_fabric_libtransport_la_SOURCES) \
    mca/btl_fabric.h \
    mca/compat.h \
    mca/component.c \
    mca/failure.c \
    mca/handover.h \
    mca/libfabric.c \
    mca/messages.c \
    mca/monitor.c \
    mca/osc_guard.c \
    mca/params.c \
    mca/procs.c \
    mca/rdma.c \
    mca/registration.c \
    mca/report.c \
    mca/send.c \
    mca/series.c \
    mca/site.c \
    mca/spelling.c \
    mca/symbols.c \
    mca/symbols.h \
    mca/windows.c

# Open MPI takes any file in mca/.libs whose name starts with mca_ for a plugin, even an object.
mca_mca_btl_fabric_la_SHORTNAME = fabric

# OPAL's inline free lists swap 16 bytes at once. -fcommon lets each file define the pointers of
# symbols.h, as Open MPI's prototypes do.
WIDE_ATOMICS_x86_64 = -mcx16
mca_mca_btl_fabric_la_CFLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) $(OPAL_CFLAGS) \
    $(LTO_CFLAGS) $(WIDE_ATOMICS_$(host_cpu)) -fvisibility=hidden -fcommon

# Open MPI and libfabric are found at run time: see symbols.h and libfabric.c.
mca_mca_btl_fabric_la_LIBADD = $(HWLOC_LIBS) -ldl

# nodelete: the count of MPI sessions outlives each of them.
mca_mca_btl_fabric_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,now -Wl,-z,nodelete \
    -Wl,--version-script=$(srcdir)/mca/exports.map $(LIBFABRIC_RPATH)
EXTRA_mca_mca_btl_fabric_la_DEPENDENCIES = mca/exports.map
EXTRA_DIST += mca/exports.map
