# SPDX-License-Identifier: BSD-3-Clause
# Where PMIx's parameter file sets mca_base_component_path, as Debian 13's does, mpirun passes that
# on to the ranks as Open MPI's own, and they search nowhere else. Sets pmix_componentdir to that
# folder, and linkdir too if the plugin needs to be found there. pmix_sysconfdir holds that file.

AC_DEFUN([FAB_PMIX_PATH], [
    AC_REQUIRE([FAB_OMPI])
    pmix_componentdir= linkdir=
    AS_IF([test "$OMPI_MAJOR" -ge 5], [
        AC_MSG_CHECKING([where PMIx makes ranks look for plugins])
        fab_dir=$(FAB_PMIX_CONFIG --variable=prefix 2>/dev/null)
        for pmix_sysconfdir in "$fab_dir/etc" "$fab_dir/share"; do
            pmix_componentdir=$(sed -n '/^mca_base_component_path *= *\(\/@<:@^: @:>@*\).*/{s//\1/p;q;}' \
                "$pmix_sysconfdir/pmix-mca-params.conf" 2>/dev/null)
            test -z "$pmix_componentdir" || break
        done
        AC_MSG_RESULT([${pmix_componentdir:-in the usual places}])])
    AS_IF([test -z "$with_component_dir"], [linkdir=$pmix_componentdir])
    AC_SUBST([pmix_componentdir])
    AC_SUBST([pmix_sysconfdir])
    AC_SUBST([linkdir])
])
