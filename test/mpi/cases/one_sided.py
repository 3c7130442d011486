# SPDX-License-Identifier: BSD-3-Clause
"""Windows: put, get, accumulate and atomics."""

from runner.hosts import expect_explained_failure
from runner.registry import case, on, scenarios

from cases import EVERY_TRANSPORT, PROVIDERS, STRICT

# Beside vader, a window on one host is vader's, whose atomics crash or are wrong in 4.1.4.
ALONE = f"{PROVIDERS} mixed"
LAYOUTS = "1on1 2on1 5on1 2on2 5on2"
QUICK = on("mixed", "1on1 2on1 4on2") + on("beside", "4on2") + on("tcp-rdm rxm", "2on2")

scenarios(
    "put_get",
    "rma_fence rma_pscw rma_lock rma_lock_all rma_flush rma_requests rma_datatypes"
    " completion_is_visibility",
    quick=QUICK,
    full=on(EVERY_TRANSPORT, LAYOUTS) + on("unasked", "4on2"),
    address=on("mixed", "4on2"),
    strict=on(STRICT, "2on2"),
)
scenarios(
    "atomics",
    "every_operation every_operation_intrinsic compare_and_swap_outcomes accumulate_arrays"
    " get_accumulate_strided",
    quick=on("mixed", "1on1 4on2") + on("beside", "4on2"),
    full=on(ALONE, LAYOUTS) + on("beside", "2on2 5on2"),
    address=on("mixed", "2on2"),
)
scenarios(
    "contention",
    "contended_counter contended_lock",
    quick=on("mixed beside", "4on2"),
    full=on(ALONE, "2on1 5on1 5on2") + on("beside", "5on2"),
    strict=on(STRICT, "2on2"),
)
# A little of each of the above, for where all of it takes too long.
scenarios(
    "windows",
    "rma_fence rma_flush compare_and_swap_outcomes accumulate_arrays",
    seconds=300,
    quick=on("tcp-rdm rxm", "3on2"),
    full=on(ALONE, "16on1 16on4") + on("beside", "16on4"),
    verbs=on("verbs", "2on1"),
)


@case(quick=on("mixed", "7on3"), full=on("unasked", "7on3"))
def uneven_hosts(job):
    """osc/rdma of Open MPI 4.1.0 to 4.1.4 takes one of these ranks for another."""
    if job.build.ompi_version <= (4, 1, 4):
        expect_explained_failure(job, "7 ranks on 3 hosts.*--mca osc pt2pt", "put_to_every_rank")
    else:
        job.run_scenarios("put_to_every_rank")
