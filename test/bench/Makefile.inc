# SPDX-License-Identifier: BSD-3-Clause
# The benchmark and the demonstration.

EXTRA_PROGRAMS += test/bench/bench
CLEANFILES += test/bench/bench bench.log demo.log
test_bench_bench_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) $(LIBFABRIC_CFLAGS)
test_bench_bench_LDADD = $(MPI_LIBS) $(LIBFABRIC_LIBS) -ldl
test_bench_bench_SOURCES = \
    test/bench/bench.h \
    test/bench/budget.c \
    test/bench/busy.c \
    test/bench/channel_mpi.c \
    test/bench/channel_provider.c \
    test/bench/channel_socket.c \
    test/bench/cluster.c \
    test/bench/collectives.c \
    test/bench/counters.c \
    test/bench/main.c \
    test/bench/many_ranks.c \
    test/bench/memory.c \
    test/bench/messages.c \
    test/bench/one_sided.c \
    test/bench/patterns.c \
    test/bench/streams.c \
    test/bench/tail.c \
    test/bench/trial.c \
    test/bench/waiting.c \
    test/bench/waste.c

# Without -rpath, libtool would make an archive of a module that is never installed.
EXTRA_LTLIBRARIES += test/bench/ledger.la
CLEANFILES += test/bench/ledger.la
test_bench_ledger_la_SOURCES = test/bench/ledger.c
test_bench_ledger_la_LDFLAGS = -module -avoid-version -rpath /nowhere
test_bench_ledger_la_LIBADD = -ldl

EXTRA_DIST += \
    test/bench/applications.py \
    test/bench/budget.py \
    test/bench/demo.py \
    test/bench/groups.py \
    test/bench/cliffs.py \
    test/bench/draws.py \
    test/bench/launch.py \
    test/bench/osu.py \
    test/bench/plot.py \
    test/bench/programs.py \
    test/bench/run.py \
    test/bench/table.py \
    test/bench/test_driver.py \
    test/bench/training.py \
    test/bench/transports.py \
    test/bench/whole_programs.py \
    test/bench/problems.py

bench_paths = --program test/bench/bench --plugin mca/.libs --mpirun '$(MPIRUN)'
RUN_BENCH = $(PYTHON) -B $(srcdir)/test/bench/run.py $(bench_paths) \
    --ledger test/bench/.libs/ledger.so --relay test/rig/relay
BENCH_PARTS = test/bench/bench test/bench/ledger.la test/rig/relay

# make bench [ONLY=GROUP,ROW,...|list] [PEERS=PEER,...|none] [ROUNDS=N] [DURATION=SECONDS]
#            [FABRIC_FLAGS='--mca btl_fabric_batch 0'] [OSU=DIR] [PLOT=FILE.svg]
#            [OTHER=FOLDER-OF-ANOTHER-BUILD'S-PLUGIN]
# Make puts these in the environment, which spares their values a second round of quoting.
bench: all $(BENCH_PARTS)
	@$(RUN_BENCH) $${ONLY:+--only="$$ONLY"} \
	    $${PEERS:+--peers="$$PEERS"} $${ROUNDS:+--rounds="$$ROUNDS"} $${OSU:+--osu="$$OSU"} \
	    $${DURATION:+--seconds="$$DURATION"} $${FABRIC_FLAGS:+--fabric-flags="$$FABRIC_FLAGS"} \
	    $${PLOT:+--plot="$$PLOT"} $${OTHER:+--other-plugin="$$OTHER"}

# Whole runs of real programs. DURATION is about the length of one.
bench-apps:
	@ONLY=$${ONLY:-apps} DURATION=$${DURATION:-12} ROUNDS=$${ROUNDS:-1} $(MAKE) $(AM_MAKEFLAGS) bench

# make bench-cliffs [SEEDS=1-200,314] [DURATION=SECONDS] [FABRIC_FLAGS=...] [OTHER=FOLDER]
EXTRA_PROGRAMS += test/bench/drawn
CLEANFILES += test/bench/drawn
test_bench_drawn_SOURCES = test/bench/drawn.c test/bench/trial.c
test_bench_drawn_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
test_bench_drawn_LDADD = $(MPI_LIBS)
RUN_CLIFFS = $(PYTHON) -B $(srcdir)/test/bench/cliffs.py --program test/bench/drawn \
    --relay test/rig/relay --mpirun '$(MPIRUN)' --plugin "$${OTHER:-mca/.libs}"

bench-cliffs: all test/bench/drawn test/rig/relay
	@$(RUN_CLIFFS) $${SEEDS:+--seeds="$$SEEDS"} $${DURATION:+--seconds="$$DURATION"} \
	    $${FABRIC_FLAGS:+--fabric-flags="$$FABRIC_FLAGS"}

demo: all test/bench/bench
	@$(PYTHON) -B $(srcdir)/test/bench/demo.py $(bench_paths)

# Shows that every measure which needs neither another program nor 64 ranks can be taken over the
# plugin. Its figures are too brief to mean anything.
check-bench: all $(BENCH_PARTS) test/bench/drawn
	$(PYTHON) -B $(srcdir)/test/bench/test_driver.py --quiet
	$(RUN_BENCH) --only=self-contained --peers=none --rounds=1 --seconds=0.005
	$(RUN_CLIFFS) --seeds=1-2 --seconds=0.01

.PHONY: bench bench-apps bench-cliffs demo check-bench
