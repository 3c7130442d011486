# SPDX-License-Identifier: BSD-3-Clause
"""Signal handlers stay as the program set them."""

from runner.registry import case, on, scenarios

NEIGHBOURS = on("mixed", "2on1")
UNASKED = on("unasked", "2on2")

scenarios(
    "signal_handlers",
    "signal_ends_worker no_handler_of_libfabric",
    quick=NEIGHBOURS,
    full=UNASKED,
)
scenarios("signal_chained", "signal_chained", full=NEIGHBOURS + UNASKED)
scenarios("shm_only_on_need", "no_shm_file", quick=on("unasked", "4on2"), full=on("beside", "4on2"))


@case(portable=True, full=NEIGHBOURS + UNASKED)
def signal_caught(job):
    job.but(environment={"FABRIC_TEST_CATCH_EARLY": "1"}).run_scenarios("signal_caught")
