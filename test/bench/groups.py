# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, against which peers, and with what target. Each group is one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from launch import ONE_HOST, TWO_HOSTS, Site
from programs import Trial

KIB, MIB = 1 << 10, 1 << 20
TIME, RATE, BANDWIDTH = "µs", "M/s", "MB/s"

# The title and the unit of each measure in main.c.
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
    "allreduce": ("allreduce", TIME),
    "alltoall": ("alltoall", TIME),
    "broadcast": ("broadcast", TIME),
}


@dataclass(frozen=True)
class Row:
    measure: str
    size: int
    # The target, if any: a bound on fabric's ratio to the best peer, or on its own figure.
    # Either is an upper bound for a time, and a lower bound for the rest.
    ratio: float | None = None
    bound: float | None = None
    # The peers that count for the ratio, if not all of the group's.
    against: tuple[str, ...] = ()
    # Which of the trial's figures to show, and a remark for the title.
    figure: str = "value"
    remark: str = ""

    @property
    def trial(self) -> Trial:
        return Trial(self.measure, self.size)

    @property
    def lower_is_better(self) -> bool:
        return MEASURES[self.measure][1] == TIME

    @property
    def title(self) -> str:
        title, unit = MEASURES[self.measure]
        scale, prefix = next(s for s in ((MIB, "Mi"), (KIB, "Ki"), (1, "")) if self.size >= s[0])
        remark = f", {self.remark}" if self.remark else ""
        return f"{self.size / scale:g} {prefix}B {title}{remark} ({unit})"


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    rows: Sequence[Row]
    peers: Sequence[str] = ("btl/tcp", "btl/ofi", "mtl/ofi", "ucx")
    site: Site = TWO_HOSTS


def sizes(first: int, last: int, factor: int) -> list[int]:
    return [first] + (sizes(first * factor, last, factor) if first < last else [])


def tail_rows(measure: str) -> list[Row]:
    return [
        Row(measure, 8, bound=2000, remark="median"),
        Row(measure, 8, bound=2000, figure="p90", remark="90th percentile"),
    ]


DEFAULT_GROUPS = ("messages", "one-sided", "threads")

GROUPS = [
    Group(
        "messages",
        "Messages between two hosts",
        [
            Row("latency", 8, 1.05),
            Row("rate", 8, 10),
            Row("bandwidth", 4 * KIB, 4),
            Row("bandwidth", 64 * KIB, 1),
            Row("bandwidth", 4 * MIB, 1),
            *tail_rows("tail-send"),
            *tail_rows("tail-isend"),
        ],
    ),
    Group(
        "one-sided",
        "One-sided operations between two hosts",
        [Row("put-flush", 8, 1), Row("fetch-add", 8, 1), Row("put-rate", 8, 5)],
    ),
    Group("threads", "Threads on two hosts, one core each", [Row("thread-rate", 8, 5)]),
    Group(
        "sizes",
        "Latency between two hosts, by size",
        [Row("latency", size, 1) for size in sizes(1, 4 * MIB, 2)],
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
]

ALIASES = {
    "default": DEFAULT_GROUPS,
    "rails": ("rails-equal", "rails-unequal"),
    "all": tuple(group.name for group in GROUPS),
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
