# SPDX-License-Identifier: BSD-3-Clause
"""A transfer that cannot move is reported in time, and one that is only slow is left alone."""

from runner.hosts import (
    expect_explained_failure,
    expect_no_warning,
    in_shell,
    is_connectionless,
    scripted,
    total,
)
from runner.outcomes import expect
from runner.registry import case, on

from cases.faults import (
    CONNECTIONLESS,
    IMPATIENT,
    TWO_HOSTS,
    WHEN_READY,
    expect_timely_end,
    with_fault,
)

# The launcher's traffic has a network of its own.
SMALL_BRIDGE = """
    for host in h1 h2; do
        ip -n $host link set eth0 mtu 9000 gso_max_segs 1
        ip link set $host-eth0 mtu 1500
    done
"""


def behind_small_bridge(scenario, **suites):
    @case(f"mtu_stops_{scenario}", seconds=30, **suites)
    def _(job):
        timing = "start_clock; give_cue go; await_end"
        job = scripted(job.but(IMPATIENT), SMALL_BRIDGE, WHEN_READY, timing, management=True)
        # The first rank to tell fails the other's transfer, or turns its next call away.
        pattern = "MTU|the provider failed" if is_connectionless(job) else "MTU|has given up on"
        output = expect_explained_failure(job, pattern, scenario)
        expect("MTU" in "".join(output.errors), "no error names the MTU")
        expect_timely_end(output)


behind_small_bridge("large_message", quick=TWO_HOSTS, full=CONNECTIONLESS)
behind_small_bridge("eager_message", full=TWO_HOSTS + CONNECTIONLESS)
behind_small_bridge("large_put", full=TWO_HOSTS + CONNECTIONLESS)


def on_slow_link(scenario, rate, **suites):
    """The transfer takes longer than peer_timeout and its grace."""

    @case(f"slow_{scenario}", seconds=60, **suites)
    def _(job):
        script = f"trickle eth0 {rate}; start_clock; give_cue go; await_end"
        output = scripted(job.but(IMPATIENT), WHEN_READY, script, management=True).run_scenarios(
            scenario
        )
        took = output.measured("milliseconds_to_end")
        expect(took > 7000, f"the link is not slow enough to tell: {took} ms")
        expect_no_warning(output)
        expect(total(output, "links_lost") == 0, "a link that carried data was given up")


on_slow_link("large_message", "4mbit", quick=TWO_HOSTS, full=CONNECTIONLESS)
on_slow_link("large_put", "4mbit", full=TWO_HOSTS + CONNECTIONLESS)
on_slow_link("eager_message", "200kbit", full=TWO_HOSTS + CONNECTIONLESS)


@case(seconds=30, quick=on("mixed", "3on3"), full=on("tcp-rdm", "3on3"))
def loss_amid_bursts(job):
    job = with_fault(job, WHEN_READY, "ip link set h3-eth0 nomaster")
    job = job.but({"btl_fabric_if_exclude": "mgmt"}, rig=(*job.rig, "--management"))
    # Only rank 0 is to tell: the others would end the job first.
    job = in_shell(
        job, '[ "$(hostname)" = h1 ] || export OMPI_MCA_btl_fabric_peer_timeout=0; exec "$@"'
    )
    expect_timely_end(
        expect_explained_failure(job, "^rank 0 on h1 lost rank 2", "bursts_and_a_loss")
    )


@case(quick=on("shm", "2on1"), full=on("mixed", "4on2"))
def cross_process_reads_denied_later(job):
    job.run_scenarios(
        "copies_denied_from_now", "all_pairs", "rma_flush", "completion_is_visibility"
    )
