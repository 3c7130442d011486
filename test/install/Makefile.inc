# SPDX-License-Identifier: BSD-3-Clause
# What a new user does: configure, install, ask the doctor, and build packages.

EXTRA_PROGRAMS += test/install/exchange
test_install_exchange_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_install_exchange_LDADD = $(MPI_LIBS)

# The plugin as it would be built for another series, and for a host that differs in --enable-debug.
misfits = test/install/other_series/mca_btl_fabric.la test/install/other_debug/mca_btl_fabric.la
misfit_cflags = $(AM_CFLAGS) $(ABI_CFLAGS) $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS)
EXTRA_LTLIBRARIES += $(misfits)

test_install_other_series_mca_btl_fabric_la_SHORTNAME = series
test_install_other_series_mca_btl_fabric_la_SOURCES = $(component_sources)
test_install_other_series_mca_btl_fabric_la_CFLAGS = $(misfit_cflags) -UABI_MINOR -DABI_MINOR=99
test_install_other_series_mca_btl_fabric_la_LIBADD = btl_fabric/libtransport.la -ldl
test_install_other_series_mca_btl_fabric_la_LDFLAGS = $(COMPONENT_LDFLAGS) -rpath /nowhere

test_install_other_debug_mca_btl_fabric_la_SHORTNAME = debug
test_install_other_debug_mca_btl_fabric_la_SOURCES = $(component_sources)
test_install_other_debug_mca_btl_fabric_la_CFLAGS = $(misfit_cflags) -UABI_DEBUG \
    '-DABI_DEBUG=!$(OMPI_DEBUG)'
test_install_other_debug_mca_btl_fabric_la_LIBADD = btl_fabric/libtransport.la -ldl
test_install_other_debug_mca_btl_fabric_la_LDFLAGS = $(COMPONENT_LDFLAGS) -rpath /nowhere

CLEANFILES += test/install/exchange $(misfits)
EXTRA_DIST += test/install/run.py test/install/sandbox.py test/install/cases_conda.py \
    test/install/cases_configure.py test/install/cases_doctor.py test/install/cases_install.py \
    test/install/cases_package.py test/install/exchange.py test/install/lookup_spy.c \
    test/install/mock_cuda.c test/install/odd_host.c test/install/conda-environment \
    test/install/conda-packages test/install/cases_slurm.py test/install/last_words.c \
    test/install/cases_recipes.py test/install/flip_a_bit.c test/install/late_fence.c

# Where conda-forge's environments are kept. micromamba fetches those that are missing. One for
# Open MPI 5.0 can be given apart.
CONDA = $(abs_builddir)/conda
CONDA_OMPI = $(CONDA)/openmpi-5.0

RUN_INSTALL_TESTS = BUILD="$(abs_builddir)" MPIRUN="$(MPIRUN)" OMPI_INFO="$(OMPI_INFO)" \
    MPICC="$(MPICC)" COMPONENTDIR="$(componentdir)" BINDIR="$(bindir)" MANDIR="$(mandir)" \
    LINKDIR="$(linkdir)" BUILD_FOLDER="$(BUILD_FOLDER)" \
    VERSION="$(PACKAGE_VERSION)" CONDA_PACKAGES="$(CONDA)/packages" \
    CONDA_4="$(CONDA)/openmpi-4.1" CONDA_5="$(CONDA_OMPI)" \
    $(PYTHON) -B $(srcdir)/test/install/run.py --only "$(ONLY)"

INSTALL_GROUPS = configure install doctor

check-install: all test/install/exchange $(misfits)
	@$(RUN_INSTALL_TESTS) $(INSTALL_GROUPS)

check-package: all test/install/exchange
	@$(RUN_INSTALL_TESTS) package

check-slurm: all test/install/exchange
	@$(RUN_INSTALL_TESTS) slurm

FETCH = $(srcdir)/test/install/conda-environment

# The cases cannot fetch anything from within their namespaces, and skip what is missing.
check-conda: all
	@$(FETCH) "$(CONDA_OMPI)" openmpi=5.0 mpi4py
	@test "$(ONLY)" = this_build || \
	    $(FETCH) "$(CONDA)/openmpi-4.1" openmpi=4.1 mpi4py libfabric=1.22 libhwloc
	@$(RUN_INSTALL_TESTS) conda

check-conda-recipe: all
	@rm -rf conda-release && $(MAKE) $(AM_MAKEFLAGS) distdir distdir=conda-release
	@$(srcdir)/test/install/conda-packages "$(CONDA)/packages" "$(abs_builddir)/conda-release"
	@rm -rf conda-release
	@$(RUN_INSTALL_TESTS) --only conda recipes

check-easybuild: all test/install/exchange
	@$(RUN_INSTALL_TESTS) --only easybuild recipes

# This build, which may have the oldest libfabric's headers, with the newest library.
check-newest-libfabric: mpi-tests $(mpi_extras)
	@$(FETCH) "$(CONDA)/libfabric" libfabric
	@if test -d "$(CONDA)/libfabric"; then \
	    $(RUN_MPI_TESTS) --suite quick --libfabric "$(CONDA)/libfabric" $(MPI_FLAGS); \
	else echo "0 passed, 0 failed, 1 skipped"; fi

.PHONY: check-install check-package check-slurm check-conda check-conda-recipe check-easybuild \
    check-newest-libfabric
