# SPDX-License-Identifier: BSD-3-Clause
"""Sends and receives: sizes, modes, datatypes, batches, large messages and collectives."""

import re
from pathlib import Path

from runner.outcomes import Skip
from runner.registry import case, on, scenarios

from cases import EVERY_LAYOUT, EVERY_TRANSPORT, NETWORKS, PROVIDERS, SMALL_LAYOUTS, STRICT

EACH_PROVIDER = on("shm", "2on1") + on(NETWORKS, "2on2")

scenarios(
    "sizes",
    "sizes sizes_synchronous sizes_in_one_burst",
    quick=EACH_PROVIDER,
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    address=on("mixed", "3on2") + on("tcp-rdm", "2on2"),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)
scenarios(
    "modes",
    "self_is_immediate reentry send_modes persistent probes any_source datatypes",
    quick=on("mixed beside", "3on2") + on("tcp-rdm rxm", "2on2"),
    full=on(EVERY_TRANSPORT, "1on1 2on1 5on2"),
    address=on("mixed", "3on2"),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)
scenarios(
    "all_ranks",
    "all_pairs collectives",
    quick=on("mixed", "1on1 16on4") + on("shm", "5on1") + on(f"{NETWORKS} unasked", "5on2"),
    full=on(EVERY_TRANSPORT, EVERY_LAYOUT),
    address=on("mixed rxm", "5on2"),
    strict=on(STRICT, "5on2"),
    verbs=on("verbs", "3on1"),
)
scenarios("many_ranks", "all_pairs collectives", seconds=600, full=on("mixed", "64on8"))

scenarios(
    "batching",
    "sends_between_work burst timer flood mutual_flood",
    quick=EACH_PROVIDER,
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    address=on("mixed", "3on2"),
    strict=on(STRICT, "2on2"),
)
scenarios(
    "batching_off",
    "burst_unbatched all_pairs",
    {"btl_fabric_batch": "0"},
    quick=on("mixed", "3on2"),
    full=on(PROVIDERS, SMALL_LAYOUTS),
)
scenarios(
    "smallest_window",
    "mutual_flood sizes_in_one_burst",
    {"btl_fabric_window": "128k"},
    quick=on("mixed", "3on2"),
    full=on(PROVIDERS, SMALL_LAYOUTS),
)
scenarios("zero_copy", "zero_copy", quick=on("mixed", "3on2"), address=on("tcp-msg", "2on2"))

scenarios(
    "large_by_get",
    "large_by_get",
    quick=on("mixed", "3on2") + on("tcp-rdm rxm", "2on2"),
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)
scenarios(
    "pushes",
    "pushed pushed_in_other_order pushed_in_vain flood_behind_push",
    quick=on("mixed", "2on2"),
    full=on("tcp-msg beside", "3on2"),
    address=on("mixed", "2on2"),
)
scenarios(
    "large_by_put",
    "large_by_put",
    {"btl_fabric_flags": "send,put"},
    quick=on("mixed", "3on2"),
    full=on(PROVIDERS, SMALL_LAYOUTS),
    address=on("mixed", "3on2"),
)
scenarios(
    "large_by_fragments",
    "large_by_fragments",
    {"btl_fabric_flags": "send"},
    quick=on("mixed", "3on2"),
    full=on(PROVIDERS, SMALL_LAYOUTS),
)
scenarios(
    "registration_cache",
    "remapped_buffers reallocated_buffers",
    quick=on("strict-efa", "2on2"),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)


@case(seconds=600, portable=True, full=EACH_PROVIDER)
def past_4_gib(job):
    needed_gib = 9
    free_kib = int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1])
    if free_kib < needed_gib << 20:
        raise Skip(f"needs {needed_gib} GiB of free memory")
    job.run_scenarios("past_4_gib")
