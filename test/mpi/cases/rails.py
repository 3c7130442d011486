# SPDX-License-Identifier: BSD-3-Clause
"""How traffic is shared among several networks, by the plugin's report and the kernel's count."""

from runner.hosts import rail_bytes, scripted
from runner.outcomes import expect
from runner.registry import case, on

TWO_HOSTS = on("mixed", "2on2")
# The launcher's traffic and the links' own stay far below this share.
NOISE = 0.05


def shares(job, rails, scenario="large_stream", rates=None):
    """The parts of the stream that the rails carried, for those that carried any."""
    # Without a limit, the processor would decide which rail is fastest.
    rates = rates or [400] * rails
    limits = [f"limit_rate eth{rail} {rate}mbit" for rail, rate in enumerate(rates)]
    job = scripted(job, *limits, '"$@"; measure_interfaces', rails=rails, management=True)
    output = job.run_scenarios(scenario)
    streamed = output.measured("bytes_streamed")
    reported = rail_bytes(output)
    parts = {}
    for name in (f"eth{rail}" for rail in range(rails)):
        part = output.measured(f"bytes_on_{name}") / streamed
        if scenario == "large_stream":
            claimed = reported[name] / streamed
            expect(abs(part - claimed) < NOISE, f"{name} carried {part:.0%}, not {claimed:.0%}")
        if part > NOISE:
            parts[name] = round(part, 2)
    return parts


def expect_rails(parts, count):
    expect(len(parts) == count, f"the stream was shared as {parts}, not among {count} rails")


@case(quick=TWO_HOSTS, full=on("tcp-rdm rxm", "2on2"))
def striping(job):
    parts = shares(job, 2)
    expect_rails(parts, 2)
    expect(min(parts.values()) > 0.3, f"two equal rails shared the stream as {parts}")


@case(full=TWO_HOSTS)
def striping_by_put(job):
    expect_rails(shares(job.but({"btl_fabric_flags": "send,put"}), 2), 2)


@case(quick=TWO_HOSTS)
def striping_unequal_rails(job):
    parts = shares(job, 2, rates=[100, 400])
    expect(parts.get("eth1", 0) > 0.65, f"eth1 is four times as fast, but the shares are {parts}")


@case(full=TWO_HOSTS)
def four_rails_of_five(job):
    expect_rails(shares(job, 5), 4)


@case(quick=TWO_HOSTS)
def max_rails(job):
    expect_rails(shares(job.but({"btl_fabric_max_rails": "1"}), 2), 1)


@case(full=TWO_HOSTS)
def small_messages_on_one_rail(job):
    expect_rails(shares(job, 2, "small_stream"), 1)
