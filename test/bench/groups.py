# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, against which peers, and with what target. Each group is one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from draws import Network
from launch import NEIGHBOURS, ONE_HOST, TWO_HOSTS, Site
from problems import SCALAPACK
from programs import Trial
from transports import FABRIC

KIB, MIB = 1 << 10, 1 << 20
SLEEP_STEP = 2000  # the longest of adaptive waiting, in microseconds
TIME, RATE, BANDWIDTH, BIT_RATE = "µs", "M/s", "MB/s", "Mbit/s"
LOAD, DONE, COST, MEMORY, DELAY = "% of a core", "%", "count", "MiB", "ms"
VOLUME, PEAK, EXCESS, PACKETS = "MB", "MiB resident", "times the least", "packets"

# The title and the command of each program in whole_programs.py.
WHOLE_PROGRAMS = {
    "lammps": ("LAMMPS", "lmp"),
    "gromacs": ("GROMACS", "gmx_mpi"),
    "openfoam": ("OpenFOAM", "icoFoam"),
    "hpcc": ("HPCC", "hpcc"),
}
PROBLEM_SIZES = {"usual": "a usual size", "limit": "at its scaling limit"}

ON_CLUSTER = {
    "barrier": "barrier",
    "bcast": "broadcast",
    "ibcast": "`MPI_Ibcast`",
    "reduce": "reduce",
    "allreduce": "allreduce",
    "iallreduce": "`MPI_Iallreduce`",
    "reduce-scatter": "reduce-scatter",
    "allgather": "allgather",
    "alltoall": "alltoall",
    "split": "`MPI_Comm_split` and `MPI_Comm_free`",
}

FLAVORS = ("allocated", "created")
ACCESSES = {"get": "get", "put": "put", "accumulate": "accumulate", "fetch-add": "fetch-and-add"}

# The title and the unit of each measure in main.c and applications.py.
MEASURES = {
    "latency": ("latency", TIME),
    "rate": ("message rate", RATE),
    "bandwidth": ("bandwidth", BANDWIDTH),
    "both-ways": ("bandwidth both ways", BANDWIDTH),
    "strided-fine": ("in 64 B blocks", BANDWIDTH),
    "strided-coarse": ("in 4 KiB blocks", BANDWIDTH),
    "thread-rate": ("message rate, four threads", RATE),
    "tail-send": ("`MPI_Send` burst's tail", TIME),
    "tail-isend": ("`MPI_Isend` burst's tail", TIME),
    "put-flush": ("put and flush", TIME),
    "put-rate": ("put rate", RATE),
    "fetch-add": ("fetch-and-add", TIME),
    "get-flush": ("get and flush", TIME),
    "compare-swap": ("compare-and-swap", TIME),
    "accumulate": ("accumulate", TIME),
    "accumulate-strided": ("strided accumulate", TIME),
    "lock-put": ("lock, put and unlock", TIME),
    **{
        f"{flavor}-{name}": (f"{title}, {flavor} window", TIME)
        for flavor in FLAVORS
        for name, title in ACCESSES.items()
    },
    "computing-target": ("fetch-and-add on a rank that computes", TIME),
    "computing-loss": ("loss of a rank that computes with a window open", LOAD),
    "allreduce": ("allreduce", TIME),
    "alltoall": ("alltoall", TIME),
    "broadcast": ("broadcast", TIME),
    **{f"cluster-{name}": (title, TIME) for name, title in ON_CLUSTER.items()},
    "crowd": ("8 B allreduce", TIME),
    "solver": ("faces, allreduce, work, allreduce", TIME),
    "request": ("body behind a header, and an answer", TIME),
    "hand-out": ("pieces of work, two, then computing", TIME),
    "bursts": ("messages, 1 to 12 at random, then computing", TIME),
    "halo": ("faces behind computing", TIME),
    "mean-round-trip": ("mean round trip", TIME),
    "stream": ("stream of `MPI_Send`", BANDWIDTH),
    "stream-windows": ("stream of `MPI_Isend` in windows", BANDWIDTH),
    "transfer": ("transfer", BIT_RATE),
    "busy-peers": ("round trip to a ready peer", DELAY),
    "busy-target": ("get from a busy rank", DELAY),
    "first-alltoall": ("alltoall", DELAY),
    "first-sends": ("first sends to each rank in turn", DELAY),
    "incast": ("messages from all to one", DELAY),
    "reduce": ("reduce", DELAY),
    "long-step": ("halo behind 4 s of computing, on the link", VOLUME),
    "run-ahead": ("messages far ahead of their receives, the receiver's peak", PEAK),
    "blocked-cpu": ("blocked in `MPI_Recv`", LOAD),
    "idle-cpu": ("asleep outside MPI", LOAD),
    "wake-up": ("latency after 20 ms of silence", TIME),
    "collective-wake-up": ("`MPI_Ibcast` after 20 ms of silence", TIME),
    "test-loop": ("5 µs of work and `MPI_Test`", TIME),
    "iprobe-loop": ("5 µs of work and `MPI_Iprobe`", TIME),
    "overlap": ("message, arrived while both ranks sleep", DONE),
    "start-up": ("`MPI_Init`", DELAY),
    "memory": ("memory of a rank", MEMORY),
    "message-cost": ("ping-pong message", COST),
    "batched-cost": ("message in a window of 64", COST),
    "idle-cost": ("idle progress call", COST),
    "random-access": ("HPCC MPIRandomAccess", RATE),
    "lammps": ("LAMMPS step", TIME),
    **{
        f"{name}-{size}": (f"{title}, {remark}", "s")
        for name, (title, _) in WHOLE_PROGRAMS.items()
        for size, remark in PROBLEM_SIZES.items()
    },
    "gromacs-transposes": ("GROMACS, with large transposes", "s"),
    "training": ("data-parallel training on mpi4py", "s"),
    "scalapack": ("ScaLAPACK's tridiagonal reduction", "s"),
    "nwchem": ("NWChem CCSD run", DELAY),
}
# The programs that a measure needs, beside ours.
NEEDS = {
    "message-cost": "valgrind",
    "batched-cost": "valgrind",
    "idle-cost": "valgrind",
    "random-access": "hpcc",
    "lammps": "lmp",
    **{
        f"{name}-{size}": tool
        for name, (_, tool) in WHOLE_PROGRAMS.items()
        for size in PROBLEM_SIZES
    },
    "gromacs-transposes": "gmx_mpi",
    "scalapack": SCALAPACK,
    "nwchem": "nwchem.openmpi",
}


@dataclass(frozen=True)
class Row:
    measure: str
    size: int = 0
    # The target, if any: a bound on the subject's ratio to the best peer, on its own figure, or on
    # what it adds to the peer's. It is an upper bound for a time or a cost, else a lower one.
    ratio: float | None = None
    bound: float | None = None
    margin: float | None = None
    # The peers that count for the ratio, if not all of the group's.
    against: tuple[str, ...] = ()
    # Which of the trial's figures to show, and a remark for the title.
    figure: str = "value"
    remark: str = ""
    # That figure's unit, if it is not the measure's.
    own_unit: str = ""

    @property
    def unit(self) -> str:
        return self.own_unit or MEASURES[self.measure][1]

    @property
    def trial(self) -> Trial:
        return Trial(self.measure, self.size)

    @property
    def lower_is_better(self) -> bool:
        return self.unit not in (RATE, BANDWIDTH, BIT_RATE, DONE)

    @property
    def name(self) -> str:
        name = MEASURES[self.measure][0] + (f", {self.remark}" if self.remark else "")
        for scale, prefix in (MIB, "Mi"), (KIB, "Ki"), (1, ""):
            if self.size > 0 and self.size % scale == 0:
                return f"{self.size // scale} {prefix}B {name}"
        return name

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})"


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    rows: Sequence[Row]
    peers: Sequence[str] = ("btl/tcp", "btl/ofi", "mtl/ofi", "ucx")
    site: Site = TWO_HOSTS
    # The transport that the targets are for.
    subject: str = FABRIC
    # What takes the measurements: "own", "callgrind", "applications" or "whole".
    program: str = "own"
    # Transports that are shown, but count for no ratio.
    bystanders: tuple[str, ...] = ()

    @property
    def transports(self) -> tuple[str, ...]:
        return (self.subject, *self.bystanders, *self.peers)

    @property
    def is_counted(self) -> bool:
        """Whether its figures are the same in every round, so that one will do."""
        return all(MEASURES[row.measure][1] in (COST, MEMORY) for row in self.rows)


def sizes(first: int, last: int, factor: int) -> list[int]:
    return [first] + (sizes(first * factor, last, factor) if first < last else [])


def tail_rows(measure: str) -> list[Row]:
    return [
        Row(measure, 8, bound=2000, remark="median"),
        Row(measure, 8, bound=2000, figure="p90", remark="90th percentile"),
    ]


def waiting_group(name: str, where: str, site: Site, wake_up: float) -> Group:
    rows = [
        Row("blocked-cpu", bound=3),
        Row("wake-up", 8, bound=wake_up),
        Row("collective-wake-up", 8, bound=wake_up + SLEEP_STEP),
        Row("latency", 8, 1.05),
        Row("test-loop", ratio=1.05),
        Row("iprobe-loop", ratio=1.05),
    ]
    return Group(name, f"Adaptive waiting {where}", rows, (FABRIC,), site, "adaptive")


def budget_group(name: str, where: str, site: Site) -> Group:
    figures = {
        "plugin": "instructions in the plugin",
        "libfabric": "instructions in libfabric",
        "rest": "other instructions",
        "system_calls": "system calls",
    }
    rows = [
        Row(measure, size, figure=figure, remark=remark)
        for measure, size in (("message-cost", 8), ("batched-cost", 8), ("idle-cost", 0))
        for figure, remark in figures.items()
    ]
    title = f"The cost of a send with its receive, and of a poll, {where}"
    return Group(name, title, rows, (), site, program="callgrind")


def shaped(*options: str) -> Site:
    return replace(TWO_HOSTS, shape=options)


def on_network(network: Network, hosts: int = 2) -> Site:
    commands = (one for host in range(hosts) for one in network.commands_for(f"h{host + 1}"))
    return Site("network", hosts, yields=hosts > 2, commands=tuple(commands))


def udp_group(fault: str, amount: int = 0) -> Group:
    network = Network(None, f"UDP {fault}", amount, "reno")
    rows = [Row("mean-round-trip", size, 1.1) for size in (8, KIB)]
    return Group(f"udp-{fault}", f"A link with {network}", rows, ("btl/tcp",), on_network(network))


def delay_group(milliseconds: str) -> Group:
    rows = [
        *(Row("stream", size, 0.95) for size in (64, 5000, 8 * KIB, 128 * KIB, 4 * MIB)),
        *(Row("stream-windows", size, 0.95) for size in (8 * KIB, MIB)),
    ]
    title = f"Streams over a round trip of {milliseconds} ms"
    site = shaped("--round-trip", milliseconds)
    return Group(f"delay-{milliseconds}ms", title, rows, ("btl/tcp",), site)


def busy_group(name: str, busy_peers: int, *more_rows: Row) -> Group:
    remark = f"600 waiting at each of {busy_peers} others"
    rows = [Row("busy-peers", 8 * KIB, margin=1, remark=remark), *more_rows]
    title = f"Messages that wait for ranks outside MPI, on {busy_peers + 2} hosts"
    return Group(name, title, rows, ("btl/tcp",), Site("network", busy_peers + 2, yields=True))


def ranks_group(hosts: int, ranks_per_host: int) -> Group:
    rows = [
        # It comes first, while most pairs have no connection.
        Row("first-alltoall", KIB, 1.1, remark="the first"),
        Row("first-alltoall", KIB, figure="second", remark="the second"),
        *(Row("incast", size, 1.1) for size in (8, 8 * KIB, 256 * KIB)),
    ]
    site = Site("network", hosts, ranks_per_host=ranks_per_host, yields=True)
    title = f"{site.ranks} ranks on {hosts} hosts"
    return Group(f"ranks-{site.ranks}", title, rows, ("btl/tcp+sm",), site, "fabric+sm")


def whole_group(name: str, where: str, site: Site) -> Group:
    rows = [
        Row(f"{program}-{size}", ratio=1, against=("btl/tcp",))
        for program in WHOLE_PROGRAMS
        for size in PROBLEM_SIZES
    ]
    rows.append(Row("gromacs-transposes", ratio=1, against=("btl/tcp",)))
    if site == TWO_HOSTS:
        rows.insert(2, Row("lammps-limit", ratio=0.97, remark="beside the best"))
    return Group(name, f"Whole runs of programs {where}", rows, RIVALS, site, program="whole")


def on_cluster(name: str, size: int) -> Row:
    return Row(f"cluster-{name}", size, 1.03)


def link_group(name: str, where: str, site: Site) -> Group:
    """The long calls move 4 MB, and should take at most 1.25 times what the link needs for that."""
    long_calls = {"bcast": 4_000_000, "allreduce": 4_000_000, "allgather": 250_000}
    others = dict.fromkeys(("bcast", "ibcast", "reduce", "allreduce", "iallreduce"), 100_000)
    others |= dict.fromkeys(("allgather", "reduce-scatter"), 100_000)
    rows = []
    for call, size in (*long_calls.items(), *others.items()):
        timed = on_cluster(call, size)
        bounded = replace(timed, ratio=None, remark="on the busiest link")
        rows += [timed, replace(bounded, bound=1.1, figure="link", own_unit=EXCESS)]
        if long_calls.get(call) == size:
            remark = "at the least bytes"
            rows += [replace(bounded, bound=200, figure="rate", remark=remark, own_unit=BIT_RATE)]
    title = f"Collectives on links of 250 Mbit/s, {where}"
    return Group(name, title, rows, STOCK, replace(site, rates=("250mbit",)), "fabric+sm")


def sizes_group(name: str, where: str, site: Site) -> Group:
    rows = [on_cluster("barrier", 0)]
    for call in ("bcast", "reduce", "allreduce", "iallreduce"):
        rows += [on_cluster(call, size) for size in (8, *sizes(4 * KIB, 4 * MIB, 4))]
    for call in ("reduce-scatter", "allgather", "alltoall"):
        rows += [on_cluster(call, size) for size in (8, KIB, 64 * KIB)]
    rows += [
        Row(f"cluster-{call}", size, figure="packets", remark="from a host", own_unit=PACKETS)
        for call, size in (("barrier", 0), ("allreduce", 8), ("alltoall", 8))
    ]
    return Group(name, f"Collectives by size, {where}", rows, STOCK, site, "fabric+sm")


def cluster_apps_group(name: str, where: str, site: Site) -> Group:
    rows = [
        Row(name, ratio=1) for name in ("training", "scalapack", "lammps-usual", "gromacs-usual")
    ]
    title = f"Whole runs of programs on links of 250 Mbit/s, {where}"
    site = replace(site, rates=("250mbit",))
    return Group(name, title, rows, STOCK, site, "fabric+sm", program="whole")


STOCK = ("coll/tuned", "coll/han")
CLUSTER = Site("network", hosts=4, ranks_per_host=4, yields=True, spreads=True)
# A veth claims this speed, but without a limit it is as fast as the cores.
FAST_CLUSTER = replace(CLUSTER, rates=("10gbit",))
PLACEMENTS = {
    "even": ("four hosts of four ranks", CLUSTER),
    "uneven": ("four hosts of which the last is half full", replace(CLUSTER, shortfall=2)),
    "by-node": ("four hosts of four ranks mapped by node", replace(CLUSTER, by_node=True)),
}
COLL_GROUPS = [
    *(link_group(f"coll-{name}", *placement) for name, placement in PLACEMENTS.items()),
    sizes_group("coll-sizes", *PLACEMENTS["even"]),
    sizes_group("coll-flat", "four hosts of one rank", replace(CLUSTER, ranks_per_host=1)),
    sizes_group("coll-sizes-10g", "four hosts of four ranks, at 10 Gbit/s", FAST_CLUSTER),
    sizes_group(
        "coll-flat-10g",
        "four hosts of one rank, at 10 Gbit/s",
        replace(FAST_CLUSTER, ranks_per_host=1),
    ),
    Group(
        "coll-small-buffers",
        "Four hosts of four ranks, behind switch ports of 1 Gbit/s with 150 KB of buffer",
        [
            *(Row(f"cluster-{call}", 2560 * KIB, 1) for call in ("bcast", "reduce", "allreduce")),
            *(Row(f"cluster-{call}", 160 * KIB, 1) for call in ("allgather", "reduce-scatter")),
            *(Row("cluster-alltoall", size, 1) for size in (KIB, 16 * KIB, 128 * KIB)),
        ],
        STOCK,
        replace(on_network(Network(1000, "small buffers", 0, "bbr"), hosts=4), ranks_per_host=4),
        "fabric+sm",
    ),
    Group(
        "coll-creation",
        "Making a communicator, with coll/fabric and without",
        [Row("cluster-split", ratio=1.05)],
        ("no-coll+sm",),
        CLUSTER,
        "fabric+sm",
    ),
]
RIVALS = ("btl/tcp", "mtl/ofi", "ucx")
WIRE = replace(TWO_HOSTS, rates=("2500mbit",))
DELAY_GROUPS = [delay_group(milliseconds) for milliseconds in ("0.2", "2", "10", "50")]
UDP_GROUPS = [udp_group("lost", 500), udp_group("policed"), udp_group("shaped")]
# Their rows take seconds each.
SLOW_GROUPS = [
    *DELAY_GROUPS,
    Group(
        "lossy",
        "Streams over a round trip of 20 ms that loses 0.1% of the packets, on hosts with BBR",
        [
            Row("stream", 8 * KIB, 0.95),
            Row("stream", MIB, 0.95),
            Row("stream-windows", 64 * KIB, 0.95),
        ],
        peers=("btl/tcp",),
        site=shaped("--round-trip", "20", "--loss", "0.1", "--congestion", "bbr"),
    ),
    Group(
        "drops",
        "A link that loses 1% of the packets",
        [Row("mean-round-trip", 64, 0.1)],
        RIVALS,
        shaped("--drop", "1"),
    ),
    Group(
        "firewall",
        "A firewall that drops UDP",
        [Row("latency", 8, 1.02), Row("solver", 400, 1.02)],
        ("no-datagrams",),
        shaped("--firewall", "udp"),
    ),
    *UDP_GROUPS,
    Group(
        "small-buffers",
        "Four hosts with BBR, behind switch ports of 1 Gbit/s with 150 KB of buffer",
        [Row("reduce", 2560 * KIB, 1.05)],
        ("btl/tcp",),
        on_network(Network(1000, "small buffers", 0, "bbr"), hosts=4),
    ),
    Group(
        "waste",
        "Ranks that are far apart, on a link of 1 Gbit/s",
        [Row("long-step", 2_000_000, 1.02)],
        ("btl/tcp",),
        replace(TWO_HOSTS, rates=("1000mbit",)),
    ),
    Group(
        "run-ahead",
        "A sender that runs ahead",
        [Row("run-ahead", 100_000, margin=32)],
        ("btl/tcp",),
    ),
    Group(
        "many-to-one",
        "16 hosts of one rank, with datagrams and without",
        [Row("incast", 8, 1.02), Row("incast", KIB, 1.02), Row("crowd", ratio=1.02)],
        ("no-datagrams+sm",),
        Site("network", 16, yields=True),
        "fabric+sm",
    ),
    Group(
        "flow-cap",
        "A network that caps each flow at 200 Mbit/s",
        [
            Row("transfer", 64 * MIB, bound=700, remark="the first"),
            Row("transfer", 64 * MIB, bound=700, figure="second", remark="the second"),
            Row("transfer", 4 * MIB),
        ],
        peers=("btl/tcp",),
        site=shaped("--flow-cap", "200mbit"),
    ),
    busy_group(
        "busy",
        5,
        Row("busy-target", 8, figure="none", remark="nothing waiting there"),
        Row("busy-target", 8, figure="some", remark="32 messages waiting"),
        Row("busy-target", 8, figure="many", remark="1,000 messages waiting"),
        Row("busy-target", 8, bound=50, remark="the most that they add"),
    ),
    busy_group("busy-14", 14),
    Group(
        "first-contact",
        "Four hosts of four ranks, of which few have talked yet",
        [Row("first-sends", KIB, 1)],
        ("btl/tcp+sm",),
        CLUSTER,
        "fabric+sm",
    ),
    ranks_group(4, 2),
    ranks_group(8, 16),
    *COLL_GROUPS,
]
# One row of each of their measures, at little cost.
SLOW_SAMPLES = (
    *("delay-2ms/stream:8k", "delay-2ms/stream-windows:8k", "flow-cap/transfer:4m"),
    *("busy", "first-contact", "ranks-8", "drops", "small-buffers", "waste", "run-ahead"),
    *(f"coll-flat/cluster-{call}:8" for call in ("bcast", "reduce", "iallreduce", "allgather")),
)

# Just past where a datagram, a TCP segment, and the eager limit end, and between.
ODD_SIZES = (1500, 5000, 12_000, 40_000, 70_000, 132 * KIB, 330_000, 700_000, 3_000_000)
ALL_SIZES = sorted([*sizes(1, 16 * MIB, 2), *ODD_SIZES])
DEFAULT_GROUPS = ("messages", "one-sided", "threads")
HEADLINE_GROUPS = (*DEFAULT_GROUPS, "applications")

COMPUTING_ROWS = [Row("computing-target", 8, bound=300), Row("computing-loss", bound=1)]

GROUPS = [
    Group(
        "messages",
        "Messages between two hosts",
        [
            Row("latency", 8, 0.95),
            Row("rate", 8, 14),
            Row("bandwidth", 4 * KIB, 3.5),
            Row("bandwidth", 64 * KIB, 1),
            Row("bandwidth", 4 * MIB, 0.97),
            *tail_rows("tail-send"),
            *tail_rows("tail-isend"),
        ],
    ),
    Group(
        "one-sided",
        "One-sided operations between two hosts",
        [
            Row("put-flush", 8, 0.9),
            Row("get-flush", 8, 0.9),
            Row("fetch-add", 8, 0.7),
            Row("compare-swap", 8, 0.7),
            Row("lock-put", 8, 0.9),
            Row("put-rate", 8, 5),
        ],
    ),
    Group(
        "accumulate",
        "Accumulates between two hosts, each with a flush",
        [
            Row(measure, size, 0.9)
            for measure in ("accumulate", "accumulate-strided")
            for size in (8, 64, 4 * KIB, 64 * KIB, MIB)
        ],
    ),
    Group("computing-network", "A target on another host", COMPUTING_ROWS, peers=()),
    Group("computing-shm", "A target on this host", COMPUTING_ROWS, peers=(), site=ONE_HOST),
    Group(
        "neighbours",
        "A target on this host, in a job across hosts with no flags",
        [
            Row(f"{flavor}-{name}", size, 1.1)
            for flavor in FLAVORS
            for name in ACCESSES
            for size in (8, MIB)
        ],
        peers=("btl/tcp+sm",),
        site=NEIGHBOURS,
        subject="installed",
    ),
    Group(
        "computing-neighbour",
        "A target on this host that computes, in a job across hosts with no flags",
        COMPUTING_ROWS[:1],
        peers=(),
        site=NEIGHBOURS,
        subject="installed",
    ),
    Group(
        "nwchem",
        "NWChem on two hosts",
        [Row("nwchem", ratio=1)],
        peers=("btl/tcp",),
        program="applications",
    ),
    Group("threads", "Threads on two hosts, one core each", [Row("thread-rate", 8, 5)]),
    Group(
        "sizes",
        "Latency between two hosts, by size",
        [
            Row("latency", size, 0.95 if size <= KIB else 1.3 if size < 512 * KIB else 1.15)
            for size in ALL_SIZES
        ],
    ),
    Group(
        "sizes-tcp",
        "Latency between two hosts, by size, beside btl/tcp",
        [Row("latency", size, 1.03) for size in ALL_SIZES if size >= 2 * KIB],
        ("btl/tcp",),
    ),
    Group(
        "patterns",
        "Messages between computing, on two hosts",
        [
            *(Row("solver", size, 0.9) for size in (64, 400, 1000)),
            *(Row("request", size, 0.9) for size in (64, 1000)),
            *(Row("hand-out", size, 1.03) for size in (64, 3000)),
            *(Row("bursts", size, 1.05) for size in (64, 3000)),
        ],
        RIVALS,
    ),
    Group(
        "halo",
        "A halo exchange on a link of 2.5 Gbit/s",
        [Row("halo", 20_000, 1.05), Row("halo", 200_000, 1.05), Row("halo", 700_000, 1.05)],
        RIVALS,
        WIRE,
    ),
    Group(
        "bandwidth",
        "Streams between two hosts",
        [
            Row("rate", 8, 25),
            Row("bandwidth", 4 * KIB, 8),
            Row("bandwidth", 16 * KIB),
            *(
                Row(measure, size, 1.3)
                for measure in ("bandwidth", "both-ways")
                for size in sizes(64 * KIB, 4 * MIB, 4)
            ),
        ],
    ),
    Group(
        "strided",
        "Strided datatypes between two hosts",
        [Row("strided-fine", MIB, 1.2), Row("strided-coarse", MIB, 1.2)],
    ),
    Group(
        "collectives",
        "Collectives on two hosts",
        [
            Row(measure, size, 1)
            for measure in ("allreduce", "alltoall", "broadcast")
            for size in (*sizes(8, 256 * KIB, 8), MIB)
        ],
    ),
    Group(
        "limits",
        "Two hosts, beside the bare provider and a bare socket",
        [
            Row("latency", 8, 1.05, against=("bare-tcp",)),
            *(Row("latency", size) for size in (4 * KIB, 64 * KIB, 4 * MIB)),
            Row("rate", 8),
            *(Row("bandwidth", size) for size in (4 * KIB, 64 * KIB, MIB, 4 * MIB)),
        ],
        peers=("bare-tcp", "bare-socket"),
    ),
    Group(
        "one-host",
        "Two ranks on one host",
        [
            Row("latency", 8, 1.3, against=("bare-shm",), remark="beside the limit"),
            Row("latency", 8, 1, against=("btl/ofi", "btl/ofi-shm")),
            Row("rate", 8, 1, against=("btl/sm",)),
            *(
                Row(measure, size, 1, against=("btl/sm",))
                for measure in ("latency", "bandwidth")
                for size in sizes(4 * KIB, 4 * MIB, 4)
            ),
        ],
        peers=("btl/sm", "btl/ofi", "btl/ofi-shm", "bare-shm"),
        site=ONE_HOST,
    ),
    Group(
        "rails-equal",
        "Two links of 2 Gbit/s",
        [Row("bandwidth", 16 * MIB, 1.8)],
        peers=("one-link",),
        site=replace(TWO_HOSTS, rates=("2gbit", "2gbit")),
    ),
    Group(
        "rails-unequal",
        "A link of 2 Gbit/s and one of 0.5 Gbit/s",
        [Row("bandwidth", 16 * MIB, 1)],
        peers=("one-link",),
        site=replace(TWO_HOSTS, rates=("2gbit", "500mbit")),
    ),
    waiting_group("waiting-network", "between two hosts", TWO_HOSTS, wake_up=200),
    waiting_group("waiting-shm", "on one host", ONE_HOST, wake_up=2000),
    Group(
        "waiting-beside",
        "Adaptive waiting for a neighbour's message, which btl/sm carries",
        [Row("blocked-cpu", bound=3), Row("wake-up", 8, bound=SLEEP_STEP)],
        peers=(),
        site=replace(TWO_HOSTS, ranks_per_host=2),
        subject="adaptive-beside",
    ),
    Group(
        "waiting-crowded",
        "Adaptive waiting with eight ranks on two hosts, one core each",
        [Row("crowd", ratio=1)],
        peers=("btl/tcp-yield",),
        site=replace(TWO_HOSTS, ranks_per_host=4),
        subject="adaptive",
    ),
    Group(
        "background",
        "The progress thread between two hosts",
        [Row("overlap", 64 * MIB, bound=90), Row("idle-cpu", bound=1), Row("latency", 8, 1.3)],
        peers=(FABRIC,),
        subject="progress-thread",
    ),
    Group(
        "unasked",
        "A job on one host that names no transport",
        [Row("start-up", margin=30), Row("latency", 8), Row("put-flush", 8), Row("fetch-add", 8)],
        peers=("not-installed",),
        site=ONE_HOST,
        subject="installed",
    ),
    Group(
        "unasked-across",
        "A job on two hosts that names no transport",
        [Row("start-up", margin=40)],
        peers=("not-installed",),
        subject="installed",
    ),
    Group(
        "excluded",
        "A job on two hosts that excludes fabric",
        [Row("start-up", margin=30)],
        peers=("excluded-not-installed",),
        subject="excluded",
    ),
    Group(
        "memory",
        "The largest of 64 ranks on eight hosts, after they all have talked",
        [
            Row("memory", bound=8, remark="the plugin's own"),
            Row("memory", figure="libfabric", remark="libfabric's heap"),
            Row("memory", figure="shm_file", remark="in use of libfabric's file in /dev/shm"),
        ],
        peers=("network-alone",),
        site=Site("network", hosts=8, ranks_per_host=8),
        subject="shm-and-network",
    ),
    *SLOW_GROUPS,
    budget_group("budget-network", "between two hosts", TWO_HOSTS),
    budget_group("budget-rails", "with two rails", replace(TWO_HOSTS, rates=(None, None))),
    budget_group("budget-shm", "on one host", ONE_HOST),
    Group(
        "applications",
        "Applications on two hosts",
        [Row("random-access", ratio=1), Row("lammps", ratio=1)],
        program="applications",
    ),
    whole_group("apps-plain", "on two hosts", TWO_HOSTS),
    whole_group("apps-wire", "on a link of 2.5 Gbit/s", WIRE),
    *(cluster_apps_group(f"apps-{name}", *PLACEMENTS[name]) for name in ("even", "by-node")),
]

ALIASES = {
    "default": DEFAULT_GROUPS,
    "rails": ("rails-equal", "rails-unequal"),
    "waiting": ("waiting-network", "waiting-shm", "waiting-beside", "waiting-crowded"),
    "budget": ("budget-network", "budget-rails", "budget-shm"),
    "apps": ("apps-plain", "apps-wire", "apps-even", "apps-by-node"),
    "coll": tuple(group.name for group in COLL_GROUPS),
    "windows": (
        *("one-sided", "accumulate", "neighbours", "nwchem"),
        *("computing-network", "computing-shm", "computing-neighbour"),
    ),
    "udp": tuple(group.name for group in UDP_GROUPS),
    "headline": HEADLINE_GROUPS,
    "delay": tuple(group.name for group in DELAY_GROUPS),
    "self-contained": (
        *(
            g.name
            for g in GROUPS
            if g.program == "own" and g.name != "memory" and g not in SLOW_GROUPS
        ),
        *SLOW_SAMPLES,
    ),
    "all": tuple(group.name for group in GROUPS if group.program != "whole"),
}


def find_rows(name: str) -> list[tuple[str, Row]]:
    """The rows, with their groups' names, that one of GROUP, GROUP/ROW and ROW stands for."""
    if name in ALIASES:
        return [found for member in ALIASES[name] for found in find_rows(member)]
    for group in GROUPS:
        rows = [
            (group.name, row)
            for row in group.rows
            if name in (group.name, f"{group.name}/{row.trial}", str(row.trial))
        ]
        if rows:
            return rows
    known = ", ".join([*(group.name for group in GROUPS), *ALIASES])
    raise ValueError(f'"{name}" is neither a row (see ONLY=list) nor one of the groups {known}')


def select(names: Sequence[str], peers: Sequence[str] | None) -> list[Group]:
    """The groups, cut down to the rows and the peers that are asked for."""
    known_peers = dict.fromkeys(peer for group in GROUPS for peer in group.peers)
    for peer in peers or ():
        if peer not in known_peers:
            raise ValueError(f'"{peer}" is not a peer; use none, or {", ".join(known_peers)}')
    wanted = {found for name in names for found in find_rows(name)}
    return [
        replace(group, rows=rows, peers=[p for p in group.peers if peers is None or p in peers])
        for group in GROUPS
        if (rows := [row for row in group.rows if (group.name, row) in wanted])
    ]
