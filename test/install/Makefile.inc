# SPDX-License-Identifier: BSD-3-Clause
# What a new user does: configure, install, ask the doctor, and build packages.

EXTRA_PROGRAMS += test/install/exchange
test_install_exchange_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_install_exchange_LDADD = $(MPI_LIBS)

other_series = test/install/other_series/mca_btl_fabric.la
EXTRA_LTLIBRARIES += $(other_series)
test_install_other_series_mca_btl_fabric_la_SHORTNAME = other
test_install_other_series_mca_btl_fabric_la_SOURCES = $(mca_mca_btl_fabric_la_SOURCES) \
    test/install/other_series/opal_config.h
test_install_other_series_mca_btl_fabric_la_CPPFLAGS = $(AM_CPPFLAGS) \
    -I$(srcdir)/test/install/other_series
test_install_other_series_mca_btl_fabric_la_CFLAGS = $(mca_mca_btl_fabric_la_CFLAGS)
test_install_other_series_mca_btl_fabric_la_LIBADD = $(mca_mca_btl_fabric_la_LIBADD)
test_install_other_series_mca_btl_fabric_la_LDFLAGS = $(mca_mca_btl_fabric_la_LDFLAGS) \
    -rpath /nowhere

CLEANFILES += test/install/exchange $(other_series)
EXTRA_DIST += test/install/run.py test/install/sandbox.py test/install/cases_conda.py \
    test/install/cases_configure.py test/install/cases_doctor.py test/install/cases_install.py \
    test/install/cases_package.py test/install/lookup_spy.c

# Where conda-forge's Open MPI is. If it is not there yet, micromamba fetches it.
CONDA_OMPI = $(abs_builddir)/conda-ompi

RUN_INSTALL_TESTS = BUILD="$(abs_builddir)" MPIRUN="$(MPIRUN)" OMPI_INFO="$(OMPI_INFO)" \
    MPICC="$(MPICC)" COMPONENTDIR="$(componentdir)" BINDIR="$(bindir)" MANDIR="$(mandir)" \
    LINKDIR="$(linkdir)" CONDA_OMPI="$(CONDA_OMPI)" \
    $(PYTHON) -B $(srcdir)/test/install/run.py --only "$(ONLY)"

INSTALL_GROUPS = configure install doctor

check-install: all test/install/exchange $(other_series)
	@$(RUN_INSTALL_TESTS) $(INSTALL_GROUPS)

check-package: all test/install/exchange
	@$(RUN_INSTALL_TESTS) package

check-conda: all test/install/exchange
	@test -x "$(CONDA_OMPI)/bin/mpirun" || micromamba create --quiet --yes \
	    --prefix "$(CONDA_OMPI)" --override-channels --channel conda-forge openmpi=5.0 libfabric=2.6
	@$(RUN_INSTALL_TESTS) conda

.PHONY: check-install check-package check-conda
