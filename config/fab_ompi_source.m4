# SPDX-License-Identifier: BSD-3-Clause
# Takes the developer headers from the tree that Open MPI was built in. Sets fab_source_flags.

# FAB_SOURCE_VARIABLE(NAME)
# Expands to a variable of the tree's Makefile.
AC_DEFUN([FAB_SOURCE_VARIABLE], [$(sed -n 's/^$1 = *//p' "$with_ompi_source/Makefile")])

# FAB_SOURCE_MACRO(NAME)
# Expands to a macro of the tree's opal_config.h.
AC_DEFUN([FAB_SOURCE_MACRO], [$(sed -n 's/^@%:@define $1 //p' "$fab_source_config")])

# Headers of another release, or with other debugging fields, give a plugin that loads and crashes.
AC_DEFUN([FAB_SOURCE_MATCH], [
    fab_source_version=FAB_SOURCE_MACRO([OPAL_MAJOR_VERSION]).FAB_SOURCE_MACRO([OPAL_MINOR_VERSION])
    fab_source_version=$fab_source_version.FAB_SOURCE_MACRO([OPAL_RELEASE_VERSION])
    AS_IF([test "$fab_source_version" != "${OMPI_VERSION%%@<:@a-z@:>@*}"],
        [AC_MSG_ERROR([--with-ompi-source: the tree is Open MPI $fab_source_version, but $MPIRUN is $OMPI_VERSION.
Give the tree that it was built in, or --with-ompi=PREFIX for this tree's installation.])])

    AS_CASE([FAB_SOURCE_MACRO([OPAL_ENABLE_DEBUG]):$("$OMPI_INFO" --parsable 2>/dev/null)],
        [0:*option:debug:yes* | 1:*option:debug:no*],
        [AC_MSG_ERROR([--with-ompi-source: the tree and $MPIRUN differ in --enable-debug.
Configure the tree with the options that ompi_info shows.])])
])

AC_DEFUN([FAB_OMPI_SOURCE], [
    AC_ARG_WITH([ompi-source], [AS_HELP_STRING([--with-ompi-source=DIR],
        [where Open MPI's configure was run, if its developer headers are not installed])])
    fab_source_flags=
    AS_IF([test "${with_ompi_source:-no}" != no], [
        FAB_FOLDER([with_ompi_source], [--with-ompi-source])
        fab_source_config=$with_ompi_source/opal/include/opal_config.h
        AS_IF([test ! -r "$fab_source_config" || test ! -r "$with_ompi_source/Makefile"],
            [AC_MSG_ERROR([--with-ompi-source: $with_ompi_source is not a configured Open MPI tree.
Run Open MPI's configure there, with the options that ompi_info shows.])])
        FAB_SOURCE_MATCH

        # The sources can lie apart from the build. CPPFLAGS leads to the bundled libraries.
        fab_source=$(cd "$with_ompi_source" && cd "FAB_SOURCE_VARIABLE([top_srcdir])" && pwd)
        for fab_dir in "$with_ompi_source" "$fab_source"; do
            fab_source_flags="$fab_source_flags -I$fab_dir -I$fab_dir/opal/include"
            fab_source_flags="$fab_source_flags -I$fab_dir/ompi/include -I$fab_dir/orte/include"
        done
        for fab_flag in FAB_SOURCE_VARIABLE([CPPFLAGS]); do
            AS_CASE([$fab_flag],
                ['-I$(top_srcdir)'*], [fab_flag=-I$fab_source${fab_flag@%:@*top_srcdir?}],
                ['-I$(top_builddir)'*], [fab_flag=-I$with_ompi_source${fab_flag@%:@*top_builddir?}],
                [-I/*], [],
                [continue])
            fab_source_flags="$fab_source_flags $fab_flag"
        done])
])
