# SPDX-License-Identifier: BSD-3-Clause
"""MPI_THREAD_MULTIPLE, and the plugin's own thread beside a single-threaded rank."""

from runner.registry import on, scenarios

from cases import EVERY_TRANSPORT, SMALL_LAYOUTS, STRICT

UNDER_SANITIZER = on("mixed", "3on2") + on("tcp-rdm", "2on2")

for name in ("threads_two_sided", "threads_one_sided"):
    scenarios(
        name,
        name,
        quick=on("mixed", "3on2") + on("tcp-rdm", "2on2"),
        full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
        address=on("mixed", "3on2"),
        thread=UNDER_SANITIZER,
        strict=on(STRICT, "2on2") if name == "threads_two_sided" else [],
    )

scenarios("ticker", "simultaneous_connects timer mutual_flood last_send", thread=UNDER_SANITIZER)
