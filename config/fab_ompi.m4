# SPDX-License-Identifier: BSD-3-Clause
# Finds the Open MPI that will load the plugin. Sets MPI_CFLAGS, MPI_LIBS, MPIRUN, OMPI_INFO,
# OMPI_MAJOR, OMPI_SERIES, OMPI_PREFIX, ABI_CFLAGS and componentdir.

# FAB_OMPI_PROGRAM(VARIABLE, NAME, DEBIAN-PACKAGE)
# Debian keeps the .openmpi names for Open MPI even when another MPI is the default. An MPICC
# in the environment may be another MPI's, and is ignored.
AC_DEFUN([FAB_OMPI_PROGRAM], [
    $1=
    AC_PATH_PROGS([$1], [$2.openmpi $2], [], [$fab_ompi_path])
    AS_IF([test -z "$$1"], [AC_MSG_ERROR([Open MPI's $2 was not found in $fab_ompi_path.
Load its module, give --with-ompi=PREFIX, or install it: FAB_INSTALL([$3])])])
])

# Sets fab_ompi_path to the real folder of the first ompi_info or Open MPI mpicc on the PATH.
AC_DEFUN([FAB_OMPI_SEARCH], [
    fab_ompi_path=$PATH
    fab_saved_IFS=$IFS IFS=$PATH_SEPARATOR
    for fab_dir in $PATH; do
        IFS=$fab_saved_IFS
        for fab_program in "$fab_dir/ompi_info" "$fab_dir/mpicc"; do
            test -x "$fab_program" || continue
            fab_program=$(readlink -f "$fab_program")
            AS_IF([test -x "${fab_program%/*}/ompi_info"], [
                fab_ompi_path=${fab_program%/*}
                break 2])
        done
    done
    IFS=$fab_saved_IFS
])

# Picks one of the tables of mca/abi/series.h.
AC_DEFUN([FAB_OMPI_LAYOUT], [
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[_Static_assert(sizeof(void *) == 8, "");]])], [],
        [AC_MSG_ERROR([btl/fabric runs only on 64-bit systems])])
    fab_ompi_options=$("$OMPI_INFO" --parsable --config 2>&AS_MESSAGE_LOG_FD)
    AS_CASE([$fab_ompi_options], [*option:dlopen:no*],
        [AC_MSG_ERROR([this Open MPI was built with --disable-dlopen, and can load no plugin.
Give --with-ompi=PREFIX for another.])])
    AC_MSG_CHECKING([whether Open MPI was built for debugging])
    AS_CASE([$fab_ompi_options],
        [*option:debug:yes*], [fab_debug=1; AC_MSG_RESULT([yes])],
        [fab_debug=0; AC_MSG_RESULT([no])])
    AC_SUBST([OMPI_DEBUG], [$fab_debug])
    AC_SUBST([ABI_CFLAGS],
        ["-DABI_MAJOR=$OMPI_MAJOR -DABI_MINOR=${OMPI_SERIES@%:@*.} -DABI_DEBUG=$fab_debug"])
])

AC_DEFUN([FAB_OMPI], [
    AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi=PREFIX],
        [where Open MPI is installed @<:@default: that of ompi_info or mpicc on the PATH@:>@])])
    AS_CASE([$with_ompi],
        [no], [AC_MSG_ERROR([--without-ompi is not supported])],
        [yes | ""], [FAB_OMPI_SEARCH],
        [FAB_FOLDER([with_ompi], [--with-ompi])
         fab_ompi_path=$with_ompi/bin])

    FAB_OMPI_PROGRAM([OMPI_INFO], [ompi_info], [openmpi-bin])
    FAB_OMPI_PROGRAM([MPICC], [mpicc], [libopenmpi-dev])
    FAB_OMPI_PROGRAM([MPIRUN], [mpirun], [openmpi-bin])

    AC_MSG_CHECKING([the version of Open MPI])
    OMPI_VERSION=$("$MPICC" --showme:version 2>&1 | sed -n 's/.*Open MPI \(@<:@^ @:>@*\).*/\1/p')
    AC_MSG_RESULT([${OMPI_VERSION:-unknown}])
    AS_CASE([$OMPI_VERSION],
        [4.1.* | 5.0.* | 6.0.*], [],
        [""], [AC_MSG_ERROR([$MPICC does not run as Open MPI's compiler wrapper.
Give --with-ompi=PREFIX, or install it: FAB_INSTALL([libopenmpi-dev])])],
        [@<:@1-3@:>@.* | 4.0.*], [AC_MSG_ERROR([Open MPI $OMPI_VERSION is too old.
Give --with-ompi=PREFIX for a 4.1, a 5.0 or a 6.0.])],
        [6.*], [fab_ompi_remark=", an untested series"
         AC_MSG_WARN([Open MPI $OMPI_VERSION is untested; it is taken to be like 6.0])],
        [AC_MSG_ERROR([the interface of Open MPI $OMPI_VERSION is not known to this release.
Give --with-ompi=PREFIX for a 4.1, a 5.0 or a 6.0.])])
    AC_SUBST([OMPI_MAJOR], [${OMPI_VERSION%%.*}])
    AC_SUBST([OMPI_SERIES], [$(AS_ECHO(["$OMPI_VERSION"]) | cut -d . -f 1,2)])

    AC_SUBST([MPI_CFLAGS], [$("$MPICC" --showme:compile)])
    AC_SUBST([MPI_LIBS], [$("$MPICC" --showme:link)])
    FAB_SYSTEM_INCLUDES([MPI_CFLAGS])
    FAB_TRY_LINK([MPI], [mpi.h and libmpi], [#include <mpi.h>], [return MPI_Finalize();],
        [AC_MSG_ERROR([an MPI program does not build.
Give --with-ompi=PREFIX, or install it: FAB_INSTALL([libopenmpi-dev])])])

    fab_ompi_paths=$("$OMPI_INFO" --parsable --path all 2>&AS_MESSAGE_LOG_FD)
    AS_IF([test -z "FAB_OMPI_PATH([pkglibdir])"],
        [AC_MSG_ERROR([$OMPI_INFO does not run; config.log says why.
Set LD_LIBRARY_PATH for it, or give --with-ompi=PREFIX for another Open MPI.])])
    AC_SUBST([OMPI_PREFIX], [FAB_OMPI_PATH([prefix])])
    FAB_OMPI_LAYOUT

    AC_ARG_WITH([component-dir], [AS_HELP_STRING([--with-component-dir=DIR],
        [where to install the plugin @<:@default: beside Open MPI's own components@:>@])],
        [componentdir=$withval], [componentdir=FAB_OMPI_PATH([pkglibdir])])
    AS_CASE([$componentdir], [/* | '$'*], [],
        [AC_MSG_ERROR([--with-component-dir needs an absolute path, not "$componentdir"])])
    AC_SUBST([componentdir])

    # Whoever can add the plugin to a private Open MPI can put the doctor beside its mpirun.
    AS_IF([test "$prefix" = NONE && test "${OMPI_PREFIX:-/usr}" != /usr],
        [prefix=$OMPI_PREFIX])
])

# FAB_OMPI_PATH(NAME)
# Expands to one of Open MPI's installation folders.
AC_DEFUN([FAB_OMPI_PATH], [$(AS_ECHO(["$fab_ompi_paths"]) | sed -n '/^path:$1:/{s///p;q;}')])

# Expands to pkg-config, for the PMIx that Open MPI uses.
AC_DEFUN([FAB_PMIX_CONFIG],
    [PKG_CONFIG_PATH=FAB_OMPI_PATH([libdir])/pkgconfig:$PKG_CONFIG_PATH $PKG_CONFIG pmix])
