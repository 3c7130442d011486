# SPDX-License-Identifier: BSD-3-Clause
# Configures btl/fabric. The checks themselves are under config/, one file per dependency.

AC_PREREQ([2.69])
AC_INIT([btl-fabric], [0.1.0])
AC_CONFIG_SRCDIR([config/fab_ompi.m4])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4 config])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-override -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
AC_CHECK_PROGS([fab_compiler], [gcc cc clang])
AS_IF([test -z "$CC$fab_compiler"],
    [AC_MSG_ERROR([there is no C compiler.
Give CC=COMPILER, or install one: FAB_INSTALL([gcc libc6-dev make])])])
AC_PROG_CC
AC_PATH_PROG([PKG_CONFIG], [pkg-config], [false])
AC_ARG_VAR([PYTHON], [Python 3 interpreter, for the tests and the benchmark])
AC_PATH_PROG([PYTHON], [python3], [python3])

FAB_OMPI
FAB_LIBFABRIC
FAB_HWLOC
FAB_LIBDW
FAB_OMPI_HEADERS
FAB_PMIX_PATH
FAB_CMOCKA
AC_OPENMP
FAB_WARNINGS
FAB_SANITIZER
FAB_LTO

AM_PROG_AR
LT_INIT([disable-static])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_ECHO(["
btl/fabric $PACKAGE_VERSION
  Open MPI:     $OMPI_VERSION$fab_ompi_remark ($MPIRUN)
  plugin in:    $componentdir
  the rest in:  $prefix
  source lines: $fab_have_libdw
  unit tests:   $fab_have_cmocka
  sanitizer:    $SANITIZER
  -Werror:      $enable_werror

Next: make, then make install, or without root make install-user."])
