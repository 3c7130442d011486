# SPDX-License-Identifier: BSD-3-Clause
"""Finding the network that reaches a peer, and keeping to the interfaces and ports allowed."""

from pathlib import Path

from runner.hosts import expect_explained_failure, expect_no_warning, rail_bytes, scripted, wrapped
from runner.outcomes import Skip, expect
from runner.registry import case, on

DELAY_LIMIT_MILLISECONDS = 3000
PORTS = range(7100, 7102)
PORT_RANGE = {"btl_fabric_port_range": f"{PORTS[0]}-{PORTS[-1]}"}
TWO_HOSTS = on("mixed", "2on2")
TWO_EACH = on("mixed", "4on2")
CONNECTIONLESS = on("tcp-rdm", "2on2")

# Where the hosts reach each other only over eth1, eth0 is left for the launcher.
ONLY_ETH1 = "partition eth0; clear_addresses eth1"
DOCKER = "add_dead_end h1 docker0 172.17.0.1/16; add_dead_end h2 docker0 172.17.0.1/16"
ROUTED = f"""
    {ONLY_ETH1}
    echo 1 >/proc/sys/net/ipv4/ip_forward
    for i in 1 2; do
        add_address h$i eth1 10.$i.9.1/32
        ip -n h$i route add default via 10.0.1.254 dev eth1 onlink
        ip route add 10.$i.9.1 dev rail1
    done
"""

# Only a packet that already has eth1's address finds the way.
SOURCE_ROUTED = f"""
    {ONLY_ETH1}
    echo 1 >/proc/sys/net/ipv4/ip_forward
    for i in 1 2; do
        add_address h$i eth1 10.$i.9.1/32
        ip -n h$i route add default via 10.0.1.254 dev eth1 onlink table 100
        ip -n h$i rule add from 10.$i.9.1 table 100
        ip route add 10.$i.9.1 dev rail1
    done
"""

clean_times = {}


def milliseconds_to_contact(output):
    return output.measured("milliseconds_to_contact")


def time_on_clean_network(job):
    key = (job.transport.route, job.layout)
    if key not in clean_times:
        clean_times[key] = milliseconds_to_contact(job.run_scenarios("first_contact"))
    return clean_times[key]


def network(name, script, *, over, rails=1, mca=None, **suites):
    """Declare a case in which the job, left to itself, has to settle on the interfaces `over`."""

    @case(name, seconds=30, **suites)
    def _(job):
        clean = time_on_clean_network(job)
        job = scripted(job.but(mca), script, '"$@"', rails=rails)
        output = job.run_scenarios("first_contact")
        expect_no_warning(output)
        used = set(rail_bytes(output))
        expect(used == set(over.split()), f"the traffic took {sorted(used)}, not {over}")
        delay = milliseconds_to_contact(output) - clean
        expect(delay <= DELAY_LIMIT_MILLISECONDS, f"{delay} ms later than on a clean network")


def dead_ends(prefix, subnet):
    """Each looks as if it joined the two hosts."""
    return f"""
        for i in $(seq 20); do
            add_dead_end h1 {prefix}$i {subnet}.$i.1/24
            add_dead_end h2 {prefix}$i {subnet}.$i.2/24
        done
    """


# With equal ports, a call to the peer's docker0 would reach a rank on the caller's own host.
network("docker0", DOCKER, over="eth0", mca=PORT_RANGE, quick=TWO_EACH, full=CONNECTIONLESS)
network(
    "vpn",
    """
    add_dead_end h1 corp0 10.8.0.1/24
    add_dead_end h2 corp0 10.8.0.2/24
    ip -n h1 route add default dev corp0
    ip -n h2 route add default dev corp0
    """,
    over="eth0",
    full=TWO_HOSTS + CONNECTIONLESS,
)
network("dead_ends_before", dead_ends("dead", "9.0"), over="eth0", quick=TWO_HOSTS)
network("dead_ends_after", dead_ends("void", "10.7"), over="eth0", full=TWO_HOSTS)
network(
    "two_subnets_on_one_nic",
    f"""
    {ONLY_ETH1}
    add_address h1 eth1 10.3.0.1/24
    add_address h2 eth1 10.4.0.2/24
    add_address h1 eth1 10.5.0.1/24
    add_address h2 eth1 10.5.0.2/24
    """,
    rails=2,
    over="eth1",
    full=TWO_HOSTS,
)
network("routed", ROUTED, rails=2, over="eth1", full=TWO_HOSTS + CONNECTIONLESS)
network(
    "routed_with_docker0",
    f"{ROUTED}\n    {DOCKER}",
    rails=2,
    over="eth1",
    mca=PORT_RANGE,
    quick=TWO_EACH,
)
network("source_routed", SOURCE_ROUTED, rails=2, over="eth1", quick=TWO_HOSTS)
network(
    "source_routed_beside_default_route",
    f"{SOURCE_ROUTED}\n    for i in 1 2; do ip -n h$i route add default via 10.0.0.254; done",
    rails=2,
    over="eth1",
    mca={"btl_fabric_if_include": "eth1"},
    full=TWO_HOSTS + CONNECTIONLESS,
)


@case(seconds=30, full=TWO_HOSTS)
def docker0_on_hosts_that_look_alike(job):
    """They have the same name, and with /proc hidden no boot id or namespace tells them apart."""
    disguise = 'hostname same; mount -n -t tmpfs none /proc; exec "$@"'
    job = scripted(job.but(PORT_RANGE), DOCKER, '"$@"')
    job = wrapped(job, "unshare", "--uts", "--mount", "sh", "-ec", disguise, "sh")
    used = set(rail_bytes(job.run_scenarios("first_contact")))
    expect(used == {"eth0"}, f"the traffic took {sorted(used)}")


def many_addresses(interface, count):
    """Each looks as if it joined the two hosts, but only eth1's last does."""
    return f"""
        {ONLY_ETH1}
        for i in 1 2; do
            for n in $(seq {count}); do
                echo "address add 9.$((n / 200)).$((n % 200)).$i/24 dev {interface}"
            done | ip -n h$i -batch -
            ip -n h$i rule add to 9.0.0.0/8 table 100
            ip -n h$i route add default dev eth0 table 100
            add_address h$i eth1 10.9.0.$i/24
        done
    """


network("addresses_200", many_addresses("eth1", 200), rails=2, over="eth1", quick=TWO_HOSTS)
network("addresses_400", many_addresses("eth0", 400), rails=2, over="eth1", full=TWO_HOSTS)
network(
    "ipv6_only",
    f"{ONLY_ETH1}; add_address h1 eth1 fd00::1/64; add_address h2 eth1 fd00::2/64",
    rails=2,
    over="eth1",
    quick=TWO_HOSTS,
)
network(
    "different_nic_counts",
    "ip -n h2 link delete eth1; ip -n h2 link delete eth2",
    rails=3,
    over="eth0",
    full=TWO_EACH + CONNECTIONLESS,
)


def list_sockets(job, mca):
    """Run on three networks, and return the ranks' listeners and their connections' two ends."""
    job = scripted(
        job.but(mca),
        'start_job "$@"; await_cue ready',
        "list_sockets listening; list_sockets established",
        'give_cue go; wait "$job"',
        rails=3,
    )
    output = job.run_scenarios("first_contact", "paused")
    listeners = output.lines(r"listening: (\S+):(\d+) ")
    # Each rank also has a connection to its launcher's daemon.
    connections = output.lines(r"established: (?!127\.)(\S+):(\d+) (\S+):(\d+)$")
    expect(listeners and connections, "the ranks have no sockets")
    return listeners, connections


def interfaces(name, mca, rails, **suites):
    @case(name, seconds=30, **suites)
    def _(job):
        listeners, connections = list_sockets(job, mca)
        allowed = {f"10.0.{rail}.{host}" for rail in rails for host in (1, 2)}
        listening = {address for address, _ in listeners}
        expect(listening == allowed, f"the ranks listen on {sorted(listening)}")
        connected = {address for ends in connections for address in ends[::2]}
        expect(connected <= allowed, f"the ranks have connections on {sorted(connected)}")


interfaces("if_include", {"btl_fabric_if_include": "eth1"}, [1], quick=TWO_HOSTS)
interfaces(
    "if_include_range",
    {"btl_fabric_if_include": "10.0.2.0/24,eth1"},
    [1, 2],
    full=TWO_HOSTS + CONNECTIONLESS,
)
interfaces(
    "if_exclude",
    {"btl_fabric_if_exclude": "eth0,10.0.1.0/24"},
    [2],
    quick=TWO_HOSTS,
    full=on("tcp-rdm rxm", "2on2"),
)


@case(seconds=30, quick=TWO_EACH, full=on("tcp-rdm rxm", "4on2"))
def port_range(job):
    listeners, connections = list_sockets(job, PORT_RANGE)
    for address, port in listeners:
        expect(int(port) in PORTS, f"a rank listens on {address}:{port}")
    for ends in connections:
        expect(any(int(port) in PORTS for port in ends[1::2]), f"a connection joins {ends}")


@case(seconds=30, full=TWO_EACH)
def port_range_too_small(job):
    job = job.but({"btl_fabric_port_range": "7100-7100"})
    expect_explained_failure(job, "btl_fabric_port_range 7100-7100", "first_contact")


@case(seconds=30, quick=TWO_HOSTS)
def congestion_control(job):
    allowed = Path("/proc/sys/net/ipv4/tcp_allowed_congestion_control").read_text().split()
    if "bbr" not in allowed:
        raise Skip("the kernel does not let the test hosts have BBR")
    job = scripted(
        job,
        "for host in h1 h2; do",
        '"$CLUSTER_AGENT" $host "echo bbr >/proc/sys/net/ipv4/tcp_congestion_control"; done',
        'start_job "$@"; await_cue ready; list_congestion_controls; give_cue go; wait "$job"',
    )
    # Only the sending end of the stream gets Reno.
    for setting, stream in ("auto", "reno"), ("system", "bbr"):
        job = job.but({"btl_fabric_tcp_congestion": setting, "btl_fabric_connections": "1"})
        output = job.run_scenarios("medium_stream", "paused")
        expect(output.lines(r"system: (\S+)") == ["bbr"] * 2, "the hosts do not have BBR")
        found = sorted(output.lines(r"connection: (\S+)"))
        expect(found == ["bbr"] * 3 + [stream], f"{setting} gives {found}")


@case(seconds=30, full=TWO_HOSTS)
def source_route_over_excluded_nic(job):
    script = "for i in 1 2; do ip -n h$i route replace default via 10.0.0.254 table 100; done"
    job = job.but({"btl_fabric_if_exclude": "eth0"})
    job = scripted(job, SOURCE_ROUTED, script, '"$@"', rails=2)
    expect_explained_failure(job, "there is no route", "first_contact")


@case(seconds=30, full=TWO_HOSTS)
def routed_without_descriptors(job):
    job = job.but({"btl_fabric_peer_timeout": "2", "btl_fabric_if_include": "eth1"})
    job = scripted(job, ROUTED, '"$@"', rails=2)
    expect_explained_failure(job, "the descriptor limit is", "caller_without_descriptors")


@case(seconds=30, full=TWO_HOSTS)
def no_such_interface(job):
    job = job.but({"btl_fabric_if_include": "eth7"})
    expect_explained_failure(job, r"btl_fabric_if_include.*eth7.*eth0", "first_contact")
