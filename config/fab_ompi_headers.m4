# SPDX-License-Identifier: BSD-3-Clause
# Finds Open MPI's developer headers, which only some tests need. Sets OPAL_CFLAGS, OPAL_LIBS and
# HAVE_OMPI_HEADERS.

AC_DEFUN([FAB_OMPI_HEADERS], [
    AC_REQUIRE([FAB_OMPI])
    OPAL_CFLAGS="$MPI_CFLAGS -I[]FAB_OMPI_PATH([pkgincludedir])"
    OPAL_LIBS="-L[]FAB_OMPI_PATH([libdir]) -lopen-pal"

    # They include some that are not installed, and from 5.0 on PMIx's.
    OPAL_CFLAGS="$OPAL_CFLAGS -idirafter$(cd "$srcdir" && pwd)/test/abi/missing-headers"
    AS_IF([test "$OMPI_MAJOR" -ge 5], [
        OPAL_CFLAGS="$OPAL_CFLAGS $(FAB_PMIX_CONFIG --cflags 2>/dev/null)"])

    FAB_SYSTEM_INCLUDES([OPAL_CFLAGS])
    fab_have_ompi_headers=yes
    FAB_TRY_LINK([OPAL], [Open MPI's developer headers (only for tests)],
        [#include "opal_config.h"
         #include "opal/mca/btl/btl.h"
         #include "opal/mca/btl/base/base.h"],
        [return mca_btl_base_param_verify(NULL);],
        [fab_have_ompi_headers=no OPAL_CFLAGS= OPAL_LIBS=])
    AM_CONDITIONAL([HAVE_OMPI_HEADERS], [test $fab_have_ompi_headers = yes])
    AC_SUBST([OPAL_CFLAGS])
    AC_SUBST([OPAL_LIBS])
])
