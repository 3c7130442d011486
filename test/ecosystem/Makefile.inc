# SPDX-License-Identifier: BSD-3-Clause
# Other projects' test suites, run over the plugin.

EXTRA_DIST += \
    test/ecosystem/job.py \
    test/ecosystem/molten-salt.lmp \
    test/ecosystem/mpi4py_rank.py \
    test/ecosystem/run.py \
    test/ecosystem/suites.py \
    test/ecosystem/test_verdicts.py \
    test/ecosystem/verdicts.py \
    test/ecosystem/water-dimer.nw

# make check-ecosystem [MPI4PY_TESTS=DIR] [OSU=DIR] [ECOSYSTEM_FLAGS='--btl tcp --only hpcc']
.PHONY: check-ecosystem
check-ecosystem: all
	$(PYTHON) -B $(srcdir)/test/ecosystem/test_verdicts.py --quiet
	tests='$(MPI4PY_TESTS)'; MPIRUN='$(MPIRUN)' $(PYTHON) -B $(srcdir)/test/ecosystem/run.py \
	    --plugin mca/.libs $${tests:+--mpi4py "$$tests"} $${OSU:+--osu "$$OSU"} \
	    $(ECOSYSTEM_FLAGS)

.PHONY: clean-ecosystem
clean-local: clean-ecosystem
clean-ecosystem:
	rm -rf ecosystem-logs
