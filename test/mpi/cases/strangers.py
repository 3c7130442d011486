# SPDX-License-Identifier: BSD-3-Clause
"""Callers that are no part of the job, both before its links open and while they are busy."""

import shlex
import sys

from runner.hosts import FOLDER, expect_no_warning, scripted, total
from runner.outcomes import expect
from runner.registry import case, on

PORT = 7100
CONNECTED = on("mixed", "2on2")


def run_with_strangers(job, *kinds):
    stranger = shlex.join([sys.executable, str(FOLDER / "stranger.py")])
    calls = [f"{stranger} {kind} {PORT}" for kind in kinds]
    job = scripted(
        job.but({"btl_fabric_port_range": f"{PORT}-{PORT}"}),
        'start_job "$@"; await_cue ready',
        *calls,
        "give_cue go; await_traffic",
        *calls,
        "end_traffic",
    )
    output = job.run_scenarios("paused", "steady_traffic")
    expect_no_warning(output)
    expect(total(output, "links_lost") == 0, "a stranger cost the job a link")
    return output


@case(seconds=40, quick=CONNECTED, address=CONNECTED, full=on("tcp-rdm rxm", "2on2"))
def probes(job):
    run_with_strangers(job, "probe", "silent")


@case(seconds=40, quick=CONNECTED, address=CONNECTED)
def caller_without_token(job):
    refused = total(run_with_strangers(job, "other_job"), "callers_refused")
    # Two kinds of request, at two times, to two ranks.
    expect(refused == 8, f"{refused} of 8 callers were counted as refused")
