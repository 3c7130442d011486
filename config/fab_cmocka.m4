# SPDX-License-Identifier: BSD-3-Clause
# Finds cmocka, which only the unit tests need. Sets CMOCKA_CFLAGS, CMOCKA_LIBS and HAVE_CMOCKA.

AC_DEFUN([FAB_CMOCKA], [
    FAB_LIBRARY_FLAGS([CMOCKA], [cmocka], [cmocka], [cmocka.h])
    fab_have_cmocka=yes
    FAB_TRY_LINK([CMOCKA], [cmocka],
        [#include <setjmp.h>
         #include <stdarg.h>
         #include <stddef.h>
         #include <stdint.h>
         #include <cmocka.h>],
        [assert_true(1);],
        [fab_have_cmocka="no (cmocka was not found)"])
    AM_CONDITIONAL([HAVE_CMOCKA], [test "$fab_have_cmocka" = yes])
])
