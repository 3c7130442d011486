# SPDX-License-Identifier: BSD-3-Clause
# Finds hwloc. Sets HWLOC_CFLAGS and HWLOC_LIBS.

AC_DEFUN([FAB_HWLOC], [
    FAB_LIBRARY_FLAGS([HWLOC], [hwloc], [hwloc], [hwloc.h])
    FAB_TRY_LINK([HWLOC], [hwloc 2.0 or later],
        [#include <hwloc.h>
         _Static_assert(HWLOC_API_VERSION >= 0x20000, "");],
        [return hwloc_get_api_version() == 0;],
        [AC_MSG_ERROR([hwloc 2.0 or later was not found.
Give --with-hwloc=PREFIX, or install it: FAB_INSTALL([libhwloc-dev])])])
])
