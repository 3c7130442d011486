# SPDX-License-Identifier: BSD-3-Clause
"""Adaptive waiting and the progress thread, each alone and both together."""

from runner.registry import case, on, scenarios

from cases import NETWORKS, PROVIDERS

ADAPTIVE = {"btl_fabric_wait": "adaptive"}
BACKGROUND = {"btl_fabric_progress_thread": "1"}
MODES = {"adaptive": ADAPTIVE, "background": BACKGROUND, "both_modes": ADAPTIVE | BACKGROUND}
SHORT_JOBS = 100

MIXED = on("mixed", "3on2")
EACH_PROVIDER = on("shm", "2on1") + on(NETWORKS, "2on2")
VERBS = on("verbs", "2on1")

for mode, mca in MODES.items():
    scenarios(
        f"{mode}_tour",
        "all_pairs send_modes large_by_get rma_lock compare_and_swap_outcomes last_send",
        mca,
        quick=MIXED,
        full=EACH_PROVIDER + on("beside", "4on2"),
        address=MIXED,
        thread=MIXED,
        verbs=VERBS,
    )
    scenarios(
        f"{mode}_two_sided",
        "sizes sizes_synchronous reentry persistent probes any_source datatypes collectives"
        " sends_between_work mutual_flood",
        mca,
        full=MIXED + EACH_PROVIDER + on("beside", "4on2"),
    )
    scenarios(
        f"{mode}_one_sided",
        "rma_fence rma_pscw rma_lock_all rma_flush rma_requests completion_is_visibility"
        " accumulate_arrays contended_counter contended_lock",
        mca,
        full=on("mixed beside", "4on2") + on("tcp-rdm", "2on2"),
    )
    scenarios(
        f"{mode}_threads",
        "threads_two_sided threads_one_sided",
        mca,
        quick=MIXED if mode == "both_modes" else [],
        full=MIXED + on("tcp-rdm", "2on2"),
        thread=MIXED if mode == "both_modes" else [],
    )
    for name in ("last_freed_request", "last_buffered_send"):
        scenarios(f"{mode}_{name}", name, mca, full=MIXED)


@case(
    quick=MIXED,
    full=on(PROVIDERS, "2on1 2on2") + on("beside", "2on2"),
    address=MIXED,
    thread=MIXED,
    verbs=VERBS,
)
def outside_mpi(job):
    job.but(BACKGROUND).run_scenarios("background_transfer", "background_passive_target")


@case(full=MIXED)
def short_jobs(job):
    for _ in range(SHORT_JOBS):
        job.but(BACKGROUND).run_scenarios("all_pairs")


scenarios(
    "adaptive_sleeps_while_parked", "sleeps_while_parked", ADAPTIVE, quick=on("mixed", "2on2")
)
