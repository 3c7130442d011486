# SPDX-License-Identifier: BSD-3-Clause
# The compiler's warnings, sanitizers and link-time optimization.

# Sets WARNING_CFLAGS. A newer compiler's warning should stop a developer, but not a user.
AC_DEFUN([FAB_WARNINGS], [
    AC_ARG_ENABLE([werror],
        [AS_HELP_STRING([--enable-werror],
            [make warnings errors @<:@default: only in a git checkout@:>@])],
        [], [AS_IF([test -e "$srcdir/.git"], [enable_werror=yes], [enable_werror=no])])
    WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes"
    AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
    AC_SUBST([WARNING_CFLAGS])
])

# Sets SANITIZER to no, address or thread, and SANITIZER_CFLAGS.
AC_DEFUN([FAB_SANITIZER], [
    AC_ARG_ENABLE([sanitizer],
        [AS_HELP_STRING([--enable-sanitizer=address|thread],
            [build with a sanitizer; address includes undefined behaviour])],
        [SANITIZER=$enableval], [SANITIZER=no])
    AS_CASE([$SANITIZER],
        [no], [SANITIZER_CFLAGS=],
        [address], [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
        [thread], [SANITIZER_CFLAGS="-fsanitize=thread"],
        [AC_MSG_ERROR([--enable-sanitizer: "$SANITIZER" is not valid; use address or thread])])
    AS_IF([test "$SANITIZER" != no], [
        SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fno-omit-frame-pointer"
        FAB_TRY_LINK([SANITIZER], [the $SANITIZER sanitizer], [], [],
            [AC_MSG_ERROR([$CC cannot link with $SANITIZER_CFLAGS.
Install its sanitizer libraries, or leave out --enable-sanitizer.])])])
    AC_SUBST([SANITIZER])
    AC_SUBST([SANITIZER_CFLAGS])
])

# Sets LTO_CFLAGS where the toolchain can. A sanitizer's reports are clearer without.
AC_DEFUN([FAB_LTO], [
    AS_IF([test "$SANITIZER" = no], [
        LTO_CFLAGS="-flto=auto -fno-plt"
        FAB_TRY_LINK([LTO], [link-time optimization], [], [], [LTO_CFLAGS=])])
    AC_SUBST([LTO_CFLAGS])
])
