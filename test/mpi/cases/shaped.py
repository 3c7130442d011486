# SPDX-License-Identifier: BSD-3-Clause
"""Links with a cap on each flow, or a round trip."""

import re
from pathlib import Path

from runner.hosts import expect_explained_failure, expect_no_warning, scripted, total, wrapped
from runner.outcomes import expect
from runner.registry import case, on

from cases.faults import RESETS, TWO_HOSTS, ride_out

SHAPE = Path(__file__).resolve().parents[2] / "rig" / "shape"


def shaped(job, options):
    """A line for a script, which shapes the link between the first two hosts."""
    relay = job.build.file("test/rig/relay")
    return f"export FABRIC_RELAY='{relay}'; '{SHAPE}' {options} -- true"


def links_for_a_stream(job, *script, descriptors=1024):
    job = scripted(job, *script, '"$@"', management=True)
    output = wrapped(job, "prlimit", f"--nofile={descriptors}").run_scenarios("large_stream")
    expect_no_warning(output)
    expect(total(output, "links_lost") == 0, "a link was lost")
    return total(output, "links_opened")


@case(seconds=40, quick=TWO_HOSTS)
def connections_under_a_flow_cap(job):
    cap = shaped(job, "--flow-cap 100mbit")
    found = links_for_a_stream(job, cap)
    expect(found >= 16, f"only {found} connections were opened")


@case(seconds=40, full=TWO_HOSTS)
def connections_that_gain_nothing(job):
    """The cap is on the whole link, so the search stops after its first step."""
    found = links_for_a_stream(job, "limit_rate eth0 400mbit")
    expect(found < 16, f"{found} connections were opened")


@case(seconds=40, full=TWO_HOSTS)
def connections_by_number(job):
    for count in 1, 3:
        # With so few descriptors, nothing is pushed on a connection of its own.
        found = links_for_a_stream(job.but({"btl_fabric_connections": str(count)}), descriptors=128)
        expect(found == count, f"{found} connections were opened, not {count}")


@case(seconds=60, full=TWO_HOSTS, address=TWO_HOSTS)
def connections_survive_resets(job):
    script = f"""
        for i in $(seq {RESETS // 4}); do
            reset_connections h$((1 + i % 2)) 10.0.0.$((2 - i % 2))
            await_traffic
        done
    """
    output = ride_out(job.but({"btl_fabric_connections": "4"}), script)
    opened = total(output, "links_opened")
    expect(opened > RESETS // 2, f"only {opened} links were opened, so the extra ones stayed away")


@case(seconds=40, quick=TWO_HOSTS)
def distant_link(job):
    """It keeps the system's congestion control, and carries large messages without a get."""
    script = 'start_job "$@"; await_cue ready; list_congestion_controls; give_cue go; wait "$job"'
    job = scripted(job, shaped(job, "--round-trip 2 --congestion bbr"), script, management=True)
    output = job.run_scenarios("large_message")
    found = output.lines(r"connection: (\S+)")
    expect(found == ["bbr"] * 2, f"the two ends have {found}")
    expect(total(output, "rdma_posts") == 0, "a message went by get")


def congestion_controls_after_a_stream(job, *network, scenario="large_stream"):
    """One for each end of each connection that is still open, with the first host's first."""
    script = 'start_job "$@"; await_cue ready; list_congestion_controls; give_cue go; wait "$job"'
    job = scripted(job, *network, script, management=True)
    return job.run_scenarios(scenario, "paused").lines(r"connection: (\S+)")


@case(seconds=60, full=TWO_HOSTS)
def distant_stream(job):
    """The sending end of the stream, which has lost nothing, has Reno."""
    network = shaped(job, "--round-trip 2 --congestion bbr"), "limit_rate eth0 400mbit"
    job = job.but({"btl_fabric_connections": "1"})
    found = congestion_controls_after_a_stream(job, *network, scenario="medium_stream")
    expect(sorted(found) == ["bbr", "bbr", "bbr", "reno"], f"the connections have {found}")


@case(seconds=60, full=TWO_HOSTS)
def distant_stream_with_losses(job):
    """The stream's first loss brings BBR back."""
    network = shaped(job, "--round-trip 2 --loss 1 --congestion bbr")
    job = job.but({"btl_fabric_connections": "1"})
    found = congestion_controls_after_a_stream(job, network, scenario="medium_stream")
    expect(found == ["bbr"] * 4, f"the connections have {found}")


@case(seconds=60, full=TWO_HOSTS)
def short_link_that_bbr_floods(job):
    """BBR's losses bring Reno to the sender's end."""
    ports = "for h in h1 h2; do tc qdisc add dev $h-eth0 root tbf rate 500mbit burst 80k limit 100k"
    job = job.but({"btl_fabric_connections": "1"})
    found = congestion_controls_after_a_stream(job, shaped(job, "--congestion bbr"), ports, "done")
    expect(found == ["reno", "bbr"], f"the connections have {found}")


@case(seconds=60, full=TWO_HOSTS)
def connections_on_a_lossy_link(job):
    """The cap would keep 16 connections open, but the losses speak against them."""
    found = congestion_controls_after_a_stream(job, shaped(job, "--flow-cap 100mbit --drop 2"))
    expect(0 < len(found) < 16, f"{len(found) // 2} connections are open")


@case(seconds=60, quick=on("mixed", "6on6"), full=on("tcp-rdm", "6on1"))
def smallest_buffer_limit(job):
    """The senders' windows exceed the room that the absent receiver has for them."""
    job = job.but({"btl_fabric_report": "1"})
    output = expect_explained_failure(
        job.but({"btl_fabric_buffer_limit": "1m"}), r"use at least \d+m", "all_pairs"
    )
    job = job.but({"btl_fabric_buffer_limit": re.search(r"at least (\w+)", output.errors[0])[1]})
    output = job.run_scenarios("all_to_all", "absent_receiver")
    expect(total(output, "packets_resent") > 0, "the receiver never ran out of room")
    expect(total(output, "links_lost") == 0, "a link was lost")
