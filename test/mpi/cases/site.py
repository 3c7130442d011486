# SPDX-License-Identifier: BSD-3-Clause
"""A site's rules: those that it gave btl/tcp, and whether jobs get the plugin unasked."""

from runner.hosts import expect_explained_failure, rail_bytes, scripted, warnings
from runner.outcomes import expect
from runner.registry import case, on

from cases import NOT_OURS

NAMED = on("mixed", "2on2")
UNASKED = on("unasked", "2on2")
NBSP = "\u00a0"
WITH_IPV6 = "add_address h1 eth0 fd00::1/64; add_address h2 eth0 fd00::2/64"


def listeners(job, mca, script=""):
    """Run on three networks. Returns the interfaces used, and the ranks' addresses and ports."""
    job = scripted(
        job.but(mca),
        script,
        'start_job "$@"; await_cue ready; list_sockets listening; give_cue go; wait "$job"',
        rails=3,
    )
    output = job.run_scenarios("first_contact", "paused")
    # btl/tcp listens on the wildcard address.
    found = output.lines(r"listening: (10\.\S+|\[fd\S+):(\d+) ")
    return set(rail_bytes(output)), found


def keeps_to(name, mca, rails, script="", **suites):
    @case(name, seconds=30, **suites)
    def _(job):
        used, found = listeners(job, mca, script)
        expect(used and used <= {f"eth{rail}" for rail in rails}, f"the traffic took {used}")
        addresses = {address for address, _ in found}
        allowed = {f"10.0.{rail}.{host}" for rail in rails for host in (1, 2)}
        expect(addresses == allowed, f"the ranks listen on {sorted(addresses)}")


keeps_to("tcp_if_include", {"btl_tcp_if_include": "eth1"}, [1], quick=UNASKED, full=NAMED)
keeps_to("tcp_if_include_range", {"btl_tcp_if_include": "10.0.2.0/24"}, [2], full=NAMED + UNASKED)
# A range stands for its whole interface, and so for the IPv6 address too.
keeps_to(
    "tcp_if_exclude",
    {"btl_tcp_if_exclude": "lo,10.0.0.0/24,eth1"},
    [2],
    WITH_IPV6,
    quick=NAMED,
    full=UNASKED,
)
keeps_to(
    "tcp_if_exclude_prefix",
    {"btl_tcp_if_exclude": "lo,docker,eth0,eth1"},
    [2],
    "add_dead_end h1 docker0 10.9.0.1/24",
    full=NAMED,
)
keeps_to("tcp_disable_family", {"btl_tcp_disable_family": "6"}, [0, 1, 2], WITH_IPV6, quick=NAMED)
keeps_to(
    "own_interfaces_come_first",
    {"btl_tcp_if_include": "eth1", "btl_fabric_if_include": "eth2"},
    [2],
    quick=NAMED,
    full=UNASKED,
)
keeps_to("pasted_interfaces", {"btl_fabric_if_exclude": f"eth0,{NBSP}eth1{NBSP}"}, [2], quick=NAMED)


@case(seconds=30, quick=NAMED, full=UNASKED)
def tcp_rules_in_a_file(job):
    file = job.folder / "mca-params.conf"
    file.write_text(
        "pml = ob1\nosc = ^ucx\nbtl = ^uct,openib,ofi\nbtl_tcp_if_include = eth1\n"
        "btl_tcp_port_min_v4 = 7200\nbtl_tcp_port_range_v4 = 2\n"
    )
    _, found = listeners(job, {"mca_base_param_files": str(file)})
    expect({address for address, _ in found} == {"10.0.1.1", "10.0.1.2"}, f"listeners: {found}")
    expect(all(port in ("7200", "7201") for _, port in found), f"listeners: {found}")


@case(seconds=30, full=UNASKED)
def tcp_needs_every_port(job):
    """The job then runs over btl/tcp, which must not find its port taken."""
    job = job.but({"btl_tcp_port_min_v4": "7200", "btl_tcp_port_range_v4": "1"}, NOT_OURS)
    chatter = job.run_scenarios("all_pairs").lines("(?!test: ).+")
    expect(not chatter, f"the job printed {chatter[:1]}")


@case(seconds=30, full=NAMED)
def tcp_allows_no_interface(job):
    job = job.but({"btl_tcp_if_include": "eth7"})
    expect_explained_failure(job, r"btl_tcp_if_include.*eth7.*eth0", "first_contact")


@case(quick=UNASKED, full=NAMED)
def only_when_named(job):
    named = "btl" in job.transport.mca
    job.but({"btl_fabric_unasked": "0"}, {} if named else NOT_OURS).run_scenarios("all_pairs")


@case(full=on("mixed", "2on1"))
def pasted_name(job):
    file = job.folder / "mca-params.conf"
    file.write_text(f"btl_fabric_window{NBSP}= 512k\n", encoding="utf-8")
    job = job.but(environment={"OMPI_MCA_mca_base_param_files": str(file)})
    said = warnings(job.run_scenarios("all_pairs"))
    expect(len(said) == 1 and "btl_fabric_window" in said[0], f"the plugin said {said}")
    expect("non-breaking space" in said[0], f"the plugin said {said}")
