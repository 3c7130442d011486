# SPDX-License-Identifier: BSD-3-Clause
# Helpers shared by the checks for each dependency.

# FAB_SYSTEM_INCLUDES(VARIABLE)
# Turns each -I in VARIABLE into -isystem, so that our warnings spare other people's headers.
# /usr/include is dropped: moving it in the search order would break #include_next.
AC_DEFUN([FAB_SYSTEM_INCLUDES], [
    fab_flags=
    for fab_flag in $$1; do
        AS_CASE([$fab_flag],
            [-I/usr/include], [],
            [-I*], [fab_flags="$fab_flags -isystem${fab_flag@%:@-I}"],
            [fab_flags="$fab_flags $fab_flag"])
    done
    $1=$fab_flags
])

# FAB_FOLDER(VARIABLE, OPTION)
# Makes the folder in VARIABLE absolute. A shell leaves the tilde of --option=~/folder alone.
AC_DEFUN([FAB_FOLDER], [
    AS_CASE([$$1], ["~"/*], [$1=$HOME${$1@%:@?}])
    AS_IF([test -d "$$1"], [$1=$(cd "$$1" && pwd)], [AC_MSG_ERROR([$2: "$$1" is not a folder])])
])

# FAB_INSTALL(DEBIAN-PACKAGE)
# Expands to the command that installs it on this system, for the Open MPI that has been found.
AC_DEFUN([FAB_INSTALL], [$($SHELL "$srcdir/config/install-command" --prefix "$OMPI_PREFIX" $1)])

# FAB_TRY_LINK(PREFIX, WHAT, PROLOGUE, BODY, IF-NOT)
# Links a program with PREFIX_CFLAGS and PREFIX_LIBS, leaving the user's flags as they were.
AC_DEFUN([FAB_TRY_LINK], [
    AC_MSG_CHECKING([for $2])
    fab_saved_CFLAGS=$CFLAGS fab_saved_LIBS=$LIBS
    CFLAGS="-std=c11 -D_GNU_SOURCE $$1_CFLAGS $CFLAGS" LIBS="$$1_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [fab_linked=yes], [fab_linked=no])
    CFLAGS=$fab_saved_CFLAGS LIBS=$fab_saved_LIBS
    AC_MSG_RESULT([$fab_linked])
    AS_IF([test $fab_linked = no], [$5])
])

# FAB_LIBRARY_FLAGS(PREFIX, PACKAGE, LIBRARY, HEADER)
# Sets PREFIX_CFLAGS and PREFIX_LIBS from --with-PACKAGE, else from a private Open MPI's prefix,
# whose copy a job loads in any case, else from pkg-config, else to the compiler's default paths.
AC_DEFUN([FAB_LIBRARY_FLAGS], [
    AC_ARG_WITH([$2], [AS_HELP_STRING([--with-$2=PREFIX], [where $2 is installed])])
    AS_IF([test "${with_$2:-yes}" = yes && test "$OMPI_PREFIX" != /usr &&
           test -e "$OMPI_PREFIX/include/$4" && test -e "$OMPI_PREFIX/lib/lib$3.so"],
        [with_$2=$OMPI_PREFIX])
    AS_CASE([$with_$2],
        [no], [AC_MSG_ERROR([--without-$2 is not supported])],
        [yes | ""], [
            $1_CFLAGS=$($PKG_CONFIG --cflags $2 2>/dev/null)
            $1_LIBS=$($PKG_CONFIG --libs $2 2>/dev/null) || $1_LIBS=-l$3],
        [
            FAB_FOLDER([with_$2], [--with-$2])
            fab_libdir=
            for fab_dir in "$with_$2"/lib/*-linux-* "$with_$2/lib64" "$with_$2/lib"; do
                test -e "$fab_dir/lib$3.so" && fab_libdir=$fab_dir
            done
            AS_IF([test -z "$fab_libdir"],
                [AC_MSG_ERROR([--with-$2: there is no lib$3.so under $with_$2])])
            $1_CFLAGS=-I$with_$2/include
            $1_LIBS="-L$fab_libdir -Wl,-rpath,$fab_libdir -l$3"])
    FAB_SYSTEM_INCLUDES([$1_CFLAGS])
    AC_SUBST([$1_CFLAGS])
    AC_SUBST([$1_LIBS])
])
