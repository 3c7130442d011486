# SPDX-License-Identifier: BSD-3-Clause
# Real MPI jobs over the plugin. run.py starts the programs built here.

# Each program links MPI itself, since libtool would not pass its rpath on through an archive.
check_LTLIBRARIES += test/mpi/libsupport.la
test_mpi_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_libsupport_la_SOURCES = \
    test/mpi/support/buffer.c test/mpi/support/buffer.h \
    test/mpi/support/check.c test/mpi/support/check.h \
    test/mpi/support/confine.c test/mpi/support/confine.h \
    test/mpi/support/counters.c test/mpi/support/counters.h \
    test/mpi/support/cues.c test/mpi/support/cues.h \
    test/mpi/support/job.c test/mpi/support/job.h \
    test/mpi/support/resources.c test/mpi/support/resources.h \
    test/mpi/support/rotation.c test/mpi/support/rotation.h \
    test/mpi/support/traffic.c test/mpi/support/traffic.h

mpi_test_binaries = test/mpi/run_scenarios test/mpi/sessions test/mpi/tool_interface \
    test/mpi/crowd test/mpi/guest test/mpi/race test/mpi/windows_elsewhere test/mpi/without_cma \
    test/mpi/patients/known_times test/mpi/patients/patient
check_PROGRAMS += $(mpi_test_binaries)

test_mpi_run_scenarios_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_run_scenarios_LDADD = test/mpi/libsupport.la $(MPI_LIBS) -ldl
test_mpi_run_scenarios_SOURCES = \
    test/mpi/scenarios/accumulate.c \
    test/mpi/scenarios/background.c \
    test/mpi/scenarios/batching.c \
    test/mpi/scenarios/coll_model.c \
    test/mpi/scenarios/coll_rules.c \
    test/mpi/scenarios/collectives.c \
    test/mpi/scenarios/contention.c \
    test/mpi/scenarios/datatypes.c \
    test/mpi/scenarios/bad_memory.c test/mpi/scenarios/deadlines.c \
    test/mpi/scenarios/device.c \
    test/mpi/scenarios/dialogue.c \
    test/mpi/scenarios/elements.c test/mpi/scenarios/elements.h \
    test/mpi/scenarios/faults.c \
    test/mpi/scenarios/finalize.c \
    test/mpi/scenarios/footprint.c \
    test/mpi/scenarios/large.c \
    test/mpi/scenarios/limits.c \
    test/mpi/scenarios/links.c \
    test/mpi/scenarios/main.c test/mpi/scenarios/scenario.h \
    test/mpi/scenarios/modes.c \
    test/mpi/scenarios/processes.c \
    test/mpi/scenarios/put_get.c \
    test/mpi/scenarios/remapping.c \
    test/mpi/scenarios/routes.c \
    test/mpi/scenarios/shapes.c test/mpi/scenarios/shapes.h \
    test/mpi/scenarios/signals.c \
    test/mpi/scenarios/sizes.c \
    test/mpi/scenarios/steady.c \
    test/mpi/scenarios/survivors.c \
    test/mpi/scenarios/threads.c \
    test/mpi/scenarios/unasked.c \
    test/mpi/scenarios/watched.c \
    test/mpi/scenarios/win_errors.c \
    test/mpi/scenarios/win_habits.c \
    test/mpi/scenarios/win_life.c \
    test/mpi/scenarios/win_locks.c \
    test/mpi/scenarios/win_model.c \
    test/mpi/scenarios/win_transfers.c \
    test/mpi/scenarios/win_types.c \
    test/mpi/scenarios/window.c test/mpi/scenarios/window.h

test_mpi_sessions_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_sessions_LDADD = test/mpi/libsupport.la $(MPI_LIBS) -ldl
test_mpi_sessions_SOURCES = test/mpi/sessions.c

test_mpi_tool_interface_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_tool_interface_LDADD = test/mpi/libsupport.la $(MPI_LIBS)
test_mpi_tool_interface_SOURCES = test/mpi/tool_interface.c

test_mpi_crowd_LDADD = btl_fabric/libtransport.la
test_mpi_crowd_SOURCES = test/mpi/crowd.c

# The doctor is to find their lines, whatever CFLAGS says. The tests compile the other two.
PATIENT_CFLAGS = $(AM_CFLAGS) $(MPI_CFLAGS) -g
test_mpi_patients_known_times_CFLAGS = $(PATIENT_CFLAGS)
test_mpi_patients_known_times_LDADD = $(MPI_LIBS)
test_mpi_patients_patient_CFLAGS = $(PATIENT_CFLAGS) $(OPENMP_CFLAGS) -Wno-unknown-pragmas
test_mpi_patients_patient_LDADD = test/mpi/libsupport.la $(MPI_LIBS) -ldl
EXTRA_DIST += test/mpi/patients/mesh.cpp test/mpi/patients/solver.f90

test_mpi_guest_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_guest_LDADD = test/mpi/libsupport.la $(MPI_LIBS) -lm
test_mpi_guest_SOURCES = test/mpi/guest.c

# It has a sanitizer of its own, whichever this build has.
EXTRA_PROGRAMS += test/mpi/watched_by_tsan
CLEANFILES += test/mpi/watched_by_tsan
test_mpi_watched_by_tsan_CFLAGS = $(WARNING_CFLAGS) $(MPI_CFLAGS) -pthread -fsanitize=thread
test_mpi_watched_by_tsan_LDADD = $(MPI_LIBS)

check_LTLIBRARIES += test/mpi/thread_data.la
test_mpi_thread_data_la_LDFLAGS = -module -avoid-version -rpath /nowhere

test_mpi_race_SOURCES = test/mpi/race.c

test_mpi_windows_elsewhere_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_mpi_windows_elsewhere_LDADD = test/mpi/libsupport.la $(MPI_LIBS)
test_mpi_windows_elsewhere_SOURCES = test/mpi/windows_elsewhere.c

test_mpi_without_cma_LDADD = test/mpi/libsupport.la $(MPI_LIBS)
test_mpi_without_cma_SOURCES = test/mpi/without_cma.c

# Without -rpath, libtool would make an archive of a module that is never installed.
if HAVE_OMPI_HEADERS
mock_accelerator = test/mpi/mca_accelerator_mock.la
endif
check_LTLIBRARIES += $(mock_accelerator)
test_mpi_mca_accelerator_mock_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPAL_CFLAGS)
test_mpi_mca_accelerator_mock_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)
test_mpi_mca_accelerator_mock_la_LIBADD = $(OPAL_LIBS)
test_mpi_mca_accelerator_mock_la_SOURCES = test/mpi/mock_accelerator.c test/mpi/mock_accelerator.h

check_LTLIBRARIES += test/mpi/complete_requests.la
test_mpi_complete_requests_la_CFLAGS = $(AM_CFLAGS) $(ABI_CFLAGS)
test_mpi_complete_requests_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_mpi_complete_requests_la_LIBADD = -ldl

check_LTLIBRARIES += test/mpi/libopen_mpi.la
test_mpi_libopen_mpi_la_SOURCES = test/mpi/split_library.c
test_mpi_libopen_mpi_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_mpi_libopen_mpi_la_LIBADD = -ldl

# The plugin with its assertions. The cases run this one, unless run.py is given --shipped.
checked = test/mpi/checked/mca_btl_fabric.la
EXTRA_LTLIBRARIES += $(checked)
CLEANFILES += $(checked)
test_mpi_checked_mca_btl_fabric_la_SHORTNAME = checked
test_mpi_checked_mca_btl_fabric_la_SOURCES = $(mca_mca_btl_fabric_la_SOURCES)
test_mpi_checked_mca_btl_fabric_la_CFLAGS = $(mca_mca_btl_fabric_la_CFLAGS) -DFAB_ASSERTIONS
test_mpi_checked_mca_btl_fabric_la_LIBADD = $(mca_mca_btl_fabric_la_LIBADD)
test_mpi_checked_mca_btl_fabric_la_LDFLAGS = $(mca_mca_btl_fabric_la_LDFLAGS) -rpath /nowhere

# Jobs get one folder of components, so the other two have to lie beside that one.
checked += test/mpi/checked/mca_osc_fabric.la test/mpi/checked/mca_coll_fabric.la
test_mpi_checked_mca_osc_fabric_la_SHORTNAME = checked_osc
test_mpi_checked_mca_osc_fabric_la_SOURCES = $(mca_mca_osc_fabric_la_SOURCES)
test_mpi_checked_mca_osc_fabric_la_CFLAGS = $(mca_mca_osc_fabric_la_CFLAGS)
test_mpi_checked_mca_osc_fabric_la_LIBADD = $(mca_mca_osc_fabric_la_LIBADD)
test_mpi_checked_mca_osc_fabric_la_LDFLAGS = $(mca_mca_osc_fabric_la_LDFLAGS) -rpath /nowhere

test_mpi_checked_mca_coll_fabric_la_SHORTNAME = checked_coll
test_mpi_checked_mca_coll_fabric_la_SOURCES = $(mca_mca_coll_fabric_la_SOURCES)
test_mpi_checked_mca_coll_fabric_la_CFLAGS = $(mca_mca_coll_fabric_la_CFLAGS)
test_mpi_checked_mca_coll_fabric_la_LIBADD = $(mca_mca_coll_fabric_la_LIBADD)
test_mpi_checked_mca_coll_fabric_la_LDFLAGS = $(mca_mca_coll_fabric_la_LDFLAGS) -rpath /nowhere

# The plugin as the next wire version would have it.
other_wire = test/mpi/other_wire/mca_btl_fabric.la
EXTRA_LTLIBRARIES += $(other_wire)
CLEANFILES += $(other_wire)
test_mpi_other_wire_mca_btl_fabric_la_SHORTNAME = wire
test_mpi_other_wire_mca_btl_fabric_la_SOURCES = $(mca_mca_btl_fabric_la_SOURCES)
test_mpi_other_wire_mca_btl_fabric_la_CFLAGS = $(mca_mca_btl_fabric_la_CFLAGS) \
    -DFAB_WIRE_VERSION=200
test_mpi_other_wire_mca_btl_fabric_la_LIBADD = $(mca_mca_btl_fabric_la_LIBADD)
test_mpi_other_wire_mca_btl_fabric_la_LDFLAGS = $(mca_mca_btl_fabric_la_LDFLAGS) -rpath /nowhere

EXTRA_DIST += \
    test/mpi/cases/__init__.py \
    test/mpi/cases/bad_memory.py \
    test/mpi/cases/collectives.py \
    test/mpi/cases/datagrams.py \
    test/mpi/cases/deadlines.py \
    test/mpi/cases/devices.py \
    test/mpi/cases/faults.py \
    test/mpi/cases/features.py \
    test/mpi/cases/guest.py \
    test/mpi/cases/life_cycle.py \
    test/mpi/cases/limits.py \
    test/mpi/cases/links.py \
    test/mpi/cases/manual.py \
    test/mpi/cases/messages.py \
    test/mpi/cases/mistakes.py \
    test/mpi/cases/networks.py \
    test/mpi/cases/one_sided.py \
    test/mpi/cases/rails.py \
    test/mpi/cases/report_file.py \
    test/mpi/cases/sanitizer_reports.py \
    test/mpi/cases/scale.py \
    test/mpi/cases/shaped.py \
    test/mpi/cases/signals.py \
    test/mpi/cases/site.py \
    test/mpi/cases/split_library.py \
    test/mpi/cases/strangers.py \
    test/mpi/cases/symbols.py \
    test/mpi/cases/threads.py \
    test/mpi/cases/two_sided.py \
    test/mpi/cases/unasked.py \
    test/mpi/cases/waiting.py \
    test/mpi/cases/watch.py \
    test/mpi/hosts.sh \
    test/mpi/run.py \
    test/mpi/runner/__init__.py \
    test/mpi/runner/build.py \
    test/mpi/runner/hosts.py \
    test/mpi/runner/job.py \
    test/mpi/runner/outcomes.py \
    test/mpi/runner/registry.py \
    test/mpi/runner/sanitizers.py \
    test/mpi/runner/transports.py \
    test/mpi/stranger.py

# Each target takes run.py's options: make check-mpi MPI_FLAGS='--case sizes --transport rxm'
RUN_MPI_TESTS = $(PYTHON) -B $(srcdir)/test/mpi/run.py --mpirun '$(MPIRUN)' \
    --ompi-info '$(OMPI_INFO)' --sanitizer $(SANITIZER)

.PHONY: mpi-tests check-mpi check-mpi-full check-mpi-shipped check-mpi-sanitized
.PHONY: check-strict check-verbs clean-mpi
mpi-tests: all $(checked) test/rig/relay $(mpi_test_binaries) $(mock_accelerator) \
    test/mpi/complete_requests.la test/mpi/libopen_mpi.la test/mpi/thread_data.la

# What the quick and the full suite need besides.
mpi_extras = $(other_wire) test/rig/strict/libstrict.la test/mpi/watched_by_tsan

check-mpi: mpi-tests $(mpi_extras)
	@$(RUN_MPI_TESTS) --suite quick $(MPI_FLAGS)

check-mpi-full: mpi-tests $(mpi_extras)
	@$(RUN_MPI_TESTS) --suite full $(MPI_FLAGS)

check-mpi-shipped: mpi-tests $(mpi_extras)
	@$(RUN_MPI_TESTS) --suite quick --shipped $(MPI_FLAGS)

check-mpi-sanitized: mpi-tests
	@test $(SANITIZER) != no || { \
	    echo "$@ needs a build configured with --enable-sanitizer=address or thread" >&2; exit 1; }
	@$(RUN_MPI_TESTS) --suite $(SANITIZER) $(MPI_FLAGS)

check-strict: mpi-tests test/rig/strict/libstrict.la
	@$(RUN_MPI_TESTS) --suite strict $(MPI_FLAGS)

# The guest exits with 77, having said why, where it cannot boot. Its tests share one network.
check-verbs: mpi-tests
	@bash -c '. "$$0"; stage verbs "$$@"; summarize' $(srcdir)/test/stages.sh \
	    $(srcdir)/test/rig/verbs-guest --timeout 1200 -- \
	    $(RUN_MPI_TESTS) --suite verbs --time-factor 2 $(MPI_FLAGS) --jobs=1

clean-local: clean-mpi
clean-mpi:
	rm -rf mpi-logs
