# SPDX-License-Identifier: BSD-3-Clause
# Finds libfabric. Sets LIBFABRIC_CFLAGS and LIBFABRIC_LIBS, and LIBFABRIC_RPATH for the plugin,
# which does not link it but loads it.

AC_DEFUN([FAB_LIBFABRIC], [
    FAB_LIBRARY_FLAGS([LIBFABRIC], [libfabric], [fabric], [rdma/fabric.h])
    FAB_TRY_LINK([LIBFABRIC], [libfabric 1.17 or later],
        [#include <rdma/fabric.h>
         _Static_assert(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION) >= FI_VERSION(1, 17), "");],
        [return fi_version() == 0;],
        [AC_MSG_ERROR([libfabric 1.17 or later was not found.
Give --with-libfabric=PREFIX, or install it: FAB_INSTALL([libfabric-dev])])])
    LIBFABRIC_RPATH=
    for fab_flag in $LIBFABRIC_LIBS; do
        AS_CASE([$fab_flag], [-L/*], [LIBFABRIC_RPATH="$LIBFABRIC_RPATH -Wl,-rpath,${fab_flag@%:@-L}"])
    done
    AC_SUBST([LIBFABRIC_RPATH])
])
