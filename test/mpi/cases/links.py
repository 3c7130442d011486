# SPDX-License-Identifier: BSD-3-Clause
"""When links open, and over which networks."""

from runner.registry import case, on, scenarios

from cases import EVERY_TRANSPORT, STRICT

scenarios(
    "lazy_links",
    "lazy_ring",
    quick=on("mixed tcp-rdm", "5on2"),
    full=on(EVERY_TRANSPORT, "5on1 16on4"),
)
scenarios(
    "simultaneous_connects",
    "simultaneous_connects",
    quick=on("tcp-msg tcp-rdm", "5on2"),
    full=on(EVERY_TRANSPORT, "2on1 2on2 16on4"),
    address=on("tcp-msg", "5on2"),
    strict=on(STRICT, "3on2"),
    verbs=on("verbs", "3on1"),
)


@case(portable=True, quick=on("mixed", "2on2"), full=on("tcp-rdm rxm", "4on2"))
def two_rails(job):
    job.but(rig=("--rails", "2")).run_scenarios("all_pairs", "large_by_get", "rma_flush")
