# SPDX-License-Identifier: BSD-3-Clause
# The whole build, without recursion: each folder adds its part in a Makefile.inc.

ACLOCAL_AMFLAGS = -I build-aux/m4 -I config
AM_MAKEFLAGS = --no-print-directory
AM_DISTCHECK_CONFIGURE_FLAGS = --with-component-dir='$${libdir}/openmpi'

# Replaces autoconf's PACKAGE_* macros, which in some tests would clash with Open MPI's.
DEFS = -DFAB_VERSION=\"$(PACKAGE_VERSION)\"
AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)

noinst_LTLIBRARIES =
component_LTLIBRARIES =
bin_PROGRAMS =
dist_man_MANS = man/btl_fabric.7
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
EXTRA_LTLIBRARIES =
TESTS =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md docs autogen.sh bootstrap config/lint \
    config/layers \
    config/mypy.ini .clang-format .clang-tidy .ruff.toml test/count-unit-tests test/stages.sh
# Macros that only some files are compiled with, for clang-tidy.
LINT_CPPFLAGS =

include btl_fabric/Makefile.inc
include mca/Makefile.inc
include doctor/Makefile.inc
include config/Makefile.inc
include packaging/Makefile.inc
include test/abi/Makefile.inc
include test/install/Makefile.inc
include test/unit/Makefile.inc
include test/fuzz/Makefile.inc
include test/mpi/Makefile.inc
include test/bench/Makefile.inc
include test/rig/Makefile.inc
include test/rig/strict/Makefile.inc
include test/ecosystem/Makefile.inc

# Tests. Each of these targets ends with a line "N passed, N failed".

# In a transport, a hang is a failure like any other.
UNIT_SECONDS = 300
LOG_COMPILER = timeout --kill-after=5 $(UNIT_SECONDS)
# A library that Debian's libfabric loads leaves a backtrace for each abort that a test provokes.
CLEANFILES += *.btr

RUN_TARGETS = bash -c '. "$$0"; for target; do \
    stage "$$target" $(MAKE) $(AM_MAKEFLAGS) "$$target"; done; summarize' $(srcdir)/test/stages.sh

CHECK_TARGETS = check-unit check-mpi

# Automake's part of check would run the unit tests before check-unit does.
check-am: AM_MAKEFLAGS = --no-print-directory TESTS=

check: all need-cmocka
	+@$(RUN_TARGETS) $(CHECK_TARGETS)

check-full: all need-cmocka
	+@$(RUN_TARGETS) check-abi check-conda check-conda-recipe check-package check-install \
	    check-slurm check-ecosystem check-verbs check-strict check-newest-libfabric check-unit \
	    check-thread-sanitizer check-address-sanitizer check-mpi-shipped check-mpi-full

SANITIZED_TARGETS = check-unit check-mpi-sanitized

# These builds start from the release archive's files, which shows that none is left out of it.
check-address-sanitizer check-thread-sanitizer: check-%-sanitizer:
	@rm -rf $*-build && $(MAKE) $(AM_MAKEFLAGS) distdir distdir=$*-build
	@cd $*-build && ./configure --quiet --enable-werror --enable-sanitizer=$* \
	    --with-ompi="$(OMPI_PREFIX)"
	@$(MAKE) $(AM_MAKEFLAGS) -C $*-build check CHECK_TARGETS='$(SANITIZED_TARGETS)' UNIT_SECONDS=1800

clean-local: clean-sanitized
clean-sanitized:
	rm -rf address-build thread-build

check-unit: all need-cmocka
	@$(MAKE) $(AM_MAKEFLAGS) check-programs
	@status=0; $(MAKE) $(AM_MAKEFLAGS) check-TESTS VERBOSE=1 || status=1; \
	    $(srcdir)/test/count-unit-tests $(TEST_LOGS) && exit $$status

check-programs: $(check_LTLIBRARIES) $(check_PROGRAMS)
	@:

need-cmocka:
if !HAVE_CMOCKA
	@echo "The tests need cmocka. Run configure again with --with-cmocka=PREFIX, or after:" \
	    "$$($(srcdir)/config/install-command libcmocka-dev)" >&2; exit 1
endif

lint:
	@$(srcdir)/config/lint check $(DEFS) -I$(abs_top_srcdir) -D_GNU_SOURCE -std=c11 \
	    $(LINT_CPPFLAGS) $(ABI_CFLAGS) $(MPI_CFLAGS) $(OPAL_CFLAGS) \
	    $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS) $(CMOCKA_CFLAGS)

format:
	@$(srcdir)/config/lint format

.PHONY: check-full check-unit check-programs need-cmocka lint format \
    check-address-sanitizer check-thread-sanitizer clean-sanitized
