# SPDX-License-Identifier: BSD-3-Clause
"""Callers that are no part of the job, both before its links open and while they are busy."""

import shlex
import sys

from runner.hosts import FOLDER, LOG_LINKS, expect_no_lost_link, expect_no_warning, scripted, total
from runner.outcomes import expect
from runner.registry import case, on

PORT = 7100
ONE_PORT = LOG_LINKS | {"btl_fabric_port_range": f"{PORT}-{PORT}"}
CONNECTED = on("mixed", "2on2")


def stranger(kind):
    return shlex.join([sys.executable, str(FOLDER / "stranger.py"), kind, str(PORT)])


def run_with_strangers(job, *kinds):
    calls = [stranger(kind) for kind in kinds]
    job = scripted(
        job.but(ONE_PORT),
        'start_job "$@"; await_cue ready',
        *calls,
        "give_cue go; await_traffic",
        *calls,
        "end_traffic",
    )
    output = job.run_scenarios("paused", "steady_traffic")
    expect_no_warning(output)
    expect_no_lost_link(output, "a stranger cost the job a link")
    return output


@case(seconds=40, quick=CONNECTED, address=CONNECTED, full=on("tcp-rdm rxm", "2on2"))
def probes(job):
    run_with_strangers(job, "probe", "silent")


@case(seconds=40, quick=CONNECTED, address=CONNECTED)
def caller_without_token(job):
    refused = total(run_with_strangers(job, "other_job"), "callers_refused")
    # Two kinds of request, at two times, to two ranks.
    expect(refused == 8, f"{refused} of 8 callers were counted as refused")


@case(seconds=60, quick=CONNECTED, full=on("tcp-rdm rxm", "2on2"))
def silent_connections_are_closed(job):
    script = (
        'start_job "$@"; await_cue ready; give_cue go; await_traffic',
        stranger("patient"),
        "end_traffic",
    )
    output = scripted(job.but(ONE_PORT), *script).run_scenarios("paused", "steady_traffic")
    expect_no_lost_link(output, "a stranger cost the job a link")


@case(seconds=60, full=CONNECTED)
def crowd_of_silent_connections(job):
    script = 'start_job "$@"; await_cue ready', stranger("crowd"), 'give_cue go; wait "$job"'
    scripted(job.but(ONE_PORT), *script).run_scenarios("files_among_strangers", "all_to_all")
