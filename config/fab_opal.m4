# SPDX-License-Identifier: BSD-3-Clause
# Finds the internal headers and libraries that a component needs. Sets OPAL_CFLAGS and OPAL_LIBS.

AC_DEFUN([FAB_OPAL], [
    AC_REQUIRE([FAB_OMPI])
    fab_ompi_libdir=FAB_OMPI_PATH([libdir])
    FAB_OMPI_SOURCE
    OPAL_CFLAGS="$fab_source_flags $MPI_CFLAGS -I[]FAB_OMPI_PATH([pkgincludedir])"
    OPAL_LIBS="-L$fab_ompi_libdir -lopen-pal"

    # From 5.0 on, components call PMIx themselves, and the installed headers include thread
    # wrappers that are not installed. Ours come last in the search, so real ones win.
    AS_IF([test "$OMPI_MAJOR" -ge 5], [
        fab_pmix="env PKG_CONFIG_PATH=$fab_ompi_libdir/pkgconfig:$PKG_CONFIG_PATH $PKG_CONFIG pmix"
        OPAL_CFLAGS="$OPAL_CFLAGS $($fab_pmix --cflags 2>/dev/null)"
        OPAL_CFLAGS="$OPAL_CFLAGS -idirafter$(cd "$srcdir" && pwd)/config/opal-fallback"
        OPAL_LIBS="$OPAL_LIBS $($fab_pmix --libs-only-L 2>/dev/null) -lpmix"
        FAB_TRY_LINK([OPAL], [PMIx], [#include <pmix.h>], [return PMIx_Initialized();],
            [AC_MSG_ERROR([the PMIx that Open MPI uses was not found.
Install pkg-config and libpmix-dev (or pmix-devel), or add its pmix.pc to PKG_CONFIG_PATH.])])])

    FAB_SYSTEM_INCLUDES([OPAL_CFLAGS])
    FAB_TRY_LINK([OPAL], [Open MPI's developer headers],
        [#include "opal_config.h"
         #include "opal/mca/btl/btl.h"
         #include "opal/mca/btl/base/base.h"],
        [return mca_btl_base_param_verify(NULL);],
        [AC_MSG_ERROR([opal/mca/btl/btl.h does not compile; config.log says why.
Install libopenmpi-dev. For an Open MPI that was configured without --with-devel-headers, give
--with-ompi-source=DIR, the tree that it was built in.])])
    AC_SUBST([OPAL_CFLAGS])
    AC_SUBST([OPAL_LIBS])
])
