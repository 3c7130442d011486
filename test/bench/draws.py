# SPDX-License-Identifier: BSD-3-Clause
"""A random program on a random network, both of which follow from a seed."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from launch import CONGESTION_CONTROL, Site

# For each pattern of drawn.c: about how many messages leave the busiest host in a step, from the
# number of ranks, and the number on each host.
PATTERNS: dict[str, Callable[[int, int], int]] = {
    "halo": lambda ranks, near: 2,
    "strided": lambda ranks, near: 2,
    "pipeline": lambda ranks, near: 4,
    "master": lambda ranks, near: 2 * (ranks - near),
    "sparse": lambda ranks, near: 2 * near,
    "transpose": lambda ranks, near: near * (ranks - near),
    "reduce": lambda ranks, near: ranks - near,
    "allreduce": lambda ranks, near: 2 * near,
}
LARGEST_MESSAGE = 16 << 20
# So that a draw takes seconds, and fits the machine.
LONGEST_STEP_SECONDS = 0.3
LARGEST_BUFFERS = 1 << 30
# What a link without a limit moves, for those estimates.
UNLIMITED_MBIT = 10000
LAUNCHER = "10.0.0.254"
FAULTS = ("none", "none", "none", "delay", "loss", "small buffers", "UDP lost", "UDP policed")


@dataclass(frozen=True)
class Network:
    mbit: int | None
    fault: str
    # In milliseconds for a delay, and in hundredths of a percent for a loss.
    amount: float
    congestion: str

    def __str__(self) -> str:
        faults: dict[str, list[str]] = {
            "none": [],
            "delay": [f"{self.amount:g} ms"],
            "loss": [f"{self.amount / 100:g}% lost"],
            "UDP lost": [f"{self.amount / 100:g}% of UDP lost"],
        }
        rate = f"{self.mbit} Mbit/s" if self.mbit else "no limit"
        return ", ".join([rate, *faults.get(self.fault, [self.fault]), self.congestion])

    def commands_for(self, host: str) -> list[str]:
        inside = f"ip netns exec {host}"
        chance = f"numgen random mod 10000 < {self.amount:.0f}"
        dropped = {
            "loss": chance,
            "UDP lost": f"meta l4proto udp {chance}",
            "UDP policed": "meta l4proto udp limit rate over 1250 kbytes/second",
        }.get(self.fault)
        commands = [f"echo {self.congestion} | {inside} tee {CONGESTION_CONTROL} >/dev/null"]
        if dropped:
            commands.append(
                f"{inside} nft 'add table ip draw;"
                " add chain ip draw in { type filter hook input priority 0; };"
                f" add rule ip draw in iifname eth0 ip saddr != {LAUNCHER} {dropped} drop'"
            )
        if self.fault == "UDP shaped":
            queue = f"tc -n {host} %s add dev eth0"
            commands += [
                queue % "qdisc" + " root handle 1: htb",
                queue % "class" + " parent 1: classid 1:1 htb rate 10mbit",
                queue % "filter" + " parent 1: u32 match ip protocol 17 0xff flowid 1:1",
            ]
        if self.fault == "small buffers":
            commands.append(
                f"tc qdisc add dev {host}-eth0 root tbf rate {self.mbit}mbit burst 80k limit 150k"
            )
        return commands


@dataclass(frozen=True)
class Draw:
    seed: int
    pattern: str
    size: int
    work_microseconds: int
    hosts: int
    ranks_per_host: int
    network: Network

    @property
    def program(self) -> str:
        work = f", {self.work_microseconds:,} µs of work" if self.work_microseconds else ""
        return f"{self.pattern} of {self.size:,} B{work}"

    @property
    def arguments(self) -> list[str]:
        return [self.pattern, str(self.size), str(self.work_microseconds), str(self.seed)]

    @property
    def site(self) -> Site:
        network = self.network
        hosts = [f"h{number}" for number in range(1, self.hosts + 1)]
        return Site(
            "network",
            self.hosts,
            rates=(f"{network.mbit}mbit" if network.mbit else None,),
            ranks_per_host=self.ranks_per_host,
            shape=("--round-trip", f"{network.amount:g}") if network.fault == "delay" else (),
            yields=self.hosts * self.ranks_per_host > len(os.sched_getaffinity(0)),
            spreads=self.ranks_per_host > 1,
            commands=tuple(command for host in hosts for command in network.commands_for(host)),
        )


def draw_network(random: Random) -> Network:
    fault = random.choice(FAULTS)
    rates = (250, 1000, 2500) if fault == "small buffers" else (None, None, 250, 1000, 2500)
    amounts = {"delay": (0.1, 0.3, 1, 5), "loss": (1, 10, 100), "UDP lost": (100, 500, 2000)}
    amount = random.choice(amounts.get(fault, (0,)))
    return Network(random.choice(rates), fault, amount, random.choice(("reno", "bbr")))


def draw(seed: int) -> Draw:
    random = Random(seed)
    network = draw_network(random)
    pattern = random.choice(list(PATTERNS))
    hosts, near = random.choice((2, 2, 3, 4)), random.choice((1, 1, 2, 4))
    ranks = hosts * near
    seconds_per_byte = PATTERNS[pattern](ranks, near) * 8e-6 / (network.mbit or UNLIMITED_MBIT)
    largest = min(
        LARGEST_MESSAGE, LONGEST_STEP_SECONDS / seconds_per_byte, LARGEST_BUFFERS / (3 * ranks**2)
    )
    # Half of the draws are spread over all sizes, and half over the large ones.
    least = random.choice((8, min(16384, largest / 2)))
    size = 8 * int(math.exp(random.uniform(math.log(least), math.log(largest))) / 8)
    work = random.choice((0, random.uniform(0.3, 2) * (20 + 1e6 * seconds_per_byte * size)))
    return Draw(seed, pattern, max(size, 8), int(work), hosts, near, network)
