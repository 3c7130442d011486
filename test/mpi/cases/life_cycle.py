# SPDX-License-Identifier: BSD-3-Clause
"""Starts and ends: finalize, spawn, connect and accept, sessions, fork."""

from runner.hosts import expect_no_warning, total
from runner.outcomes import expect
from runner.registry import case, on, scenarios
from runner.transports import Layout

from cases import EVERY_TRANSPORT, PROVIDERS, SMALL_LAYOUTS, STRICT

SESSIONS = 20
# Open MPI keeps a record of every process that it has met, and so does the plugin.
HEAP_SLACK_PER_ROUND = 16 * 1024
LIST_SHM_FILES = '"$@"; find /dev/shm /run/cluster -name "btl-fabric-*" -printf "left: %p\\n"'

scenarios(
    "last_send",
    "last_send",
    quick=on("mixed", "3on2") + on("tcp-rdm rxm", "2on2"),
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    address=on("mixed", "3on2"),
    strict=on(STRICT, "2on2"),
    verbs=on("verbs", "2on1"),
)
for name in ("last_freed_request", "last_buffered_send"):
    scenarios(name, name, quick=on("mixed", "3on2"), full=on(EVERY_TRANSPORT, SMALL_LAYOUTS))


@case(quick=on("mixed", "3on2"), full=on(EVERY_TRANSPORT, SMALL_LAYOUTS))
def unreceived_messages(job):
    expect_no_warning(job.run_scenarios("unreceived_messages"))


scenarios(
    "fork",
    "fork_during_transfers",
    quick=on("mixed", "4on2"),
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    verbs=on("verbs", "2on1"),
)


def compare_with_baseline(job, command, baseline_layout=None, **slack):
    """Run with the plugin and without: it may add no more than `slack` to each measured figure."""
    baseline = job.without_plugin().but(layout=baseline_layout or job.layout).run(*command)
    output = job.but(script=LIST_SHM_FILES).run(*command)
    expect(not output.lines("left: "), "the plugin left a file in /dev/shm")
    for name, allowed in slack.items():
        ours, theirs = output.measured(name), baseline.measured(name)
        expect(ours <= theirs + allowed, f"{name} is {ours}, and without the plugin {theirs}")
    return output


@case(portable=True, quick=on("mixed", "3on2"), full=on(EVERY_TRANSPORT, SMALL_LAYOUTS))
def nothing_left(job):
    command = ["run_scenarios", "resources_in_use"]
    compare_with_baseline(job, command, threads_left=0, descriptors_left=0)


# Across the test hosts, a spawn crashes the daemon of Open MPI 5.0.7 over any transport.
@case("spawn_across_hosts", most_ompi=4, quick=on("mixed", "2on2"), full=on("tcp-rdm rxm", "2on2"))
@case(portable=True, quick=on("mixed", "2on1"), full=on(PROVIDERS, "2on1"))
def spawn(job):
    command = ["run_scenarios", "spawn"]
    compare_with_baseline(job, command, heap_growth_per_round=HEAP_SLACK_PER_ROUND)


# Across the test hosts, this too crashes that daemon now and then.
@case(
    "connect_across_hosts", most_ompi=4, quick=on("mixed", "3on2"), full=on("tcp-rdm rxm", "2on2")
)
@case(portable=True, quick=on("mixed", "3on1"), full=on(EVERY_TRANSPORT, "2on1"))
def connect_accept(job):
    command = ["run_scenarios", "connect_accept"]
    compare_with_baseline(job, command, heap_growth_per_round=HEAP_SLACK_PER_ROUND)


@case(
    least_ompi=5,
    portable=True,
    quick=on("mixed tcp-msg", "2on1"),
    full=on(PROVIDERS, "2on1") + on("mixed unasked", "2on2") + on("mixed", "3on2"),
)
def sessions(job):
    output = compare_with_baseline(
        # Where it is allowed, pml/ucx crashes in a second session.
        job.but({"btl_fabric_report": "1", "pml": "ob1", "osc": "^ucx"}),
        ["sessions"],
        # With more ranks, Open MPI's own transports do not survive a second session.
        baseline_layout=Layout(1, 1),
        descriptor_growth=0,
        heap_growth_per_round=HEAP_SLACK_PER_ROUND,
    )
    if job.transport.has_plugin:
        path = job.transport.paths[2 if job.layout.hosts > 1 else 1]
        reports = len(output.lines(rf"btl/fabric: rank 0 on \S+: {path} received: [1-9]"))
        expect(reports == SESSIONS, f"{reports} of {SESSIONS} sessions used the {path} path")
    if 1 < job.layout.hosts < job.layout.ranks:
        served = total(output, "coll_iallreduce")
        expect(served >= SESSIONS * job.layout.ranks, f"coll/fabric served {served} calls")
