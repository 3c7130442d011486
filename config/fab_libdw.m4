# SPDX-License-Identifier: BSD-3-Clause
# Finds elfutils' libdw, with which the doctor gives source lines. A user without root may have no
# way to get its headers, so the doctor also builds without it. Sets DW_CFLAGS, DW_LIBS and HAVE_DW.

AC_DEFUN([FAB_LIBDW], [
    FAB_LIBRARY_FLAGS([DW], [libdw], [dw], [elfutils/libdwfl.h])
    fab_have_libdw=yes
    FAB_TRY_LINK([DW], [libdw],
        [#include <elfutils/libdwfl.h>],
        [return dwfl_errno();],
        [AS_IF([test -n "$with_libdw"], [AC_MSG_ERROR([--with-libdw: libdw was not found])])
         fab_have_libdw="no; for them, first run: FAB_INSTALL([libdw-dev])"])
    AM_CONDITIONAL([HAVE_DW], [test "$fab_have_libdw" = yes])
])
