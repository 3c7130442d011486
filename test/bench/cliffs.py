#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Searches for programs and networks on which a job with no flags does worse than over btl/tcp.

Exits with 1 if the plugin could not do a draw. A slow one is shown, and is not an error.
"""

import argparse
import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from draws import Draw, draw
from launch import CannotRun, Job, Launcher
from transports import Transport

# The seconds that a start or a turn may take.
LIMIT = 60
FIRST_TURNS, CONFIRMING_TURNS = 3, 7
SUSPECT_RATIO = 1.1
OURS = Transport({"btl_fabric_report": "1"}, has_plugin_installed=True)
# It differs only in that the plugin is not there, which leaves the job to btl/tcp.
STOCK = Transport({"btl_tcp_if_include": "eth0"})


@dataclass(frozen=True)
class Figures:
    # These two are for a step, in each turn.
    seconds: list[float]
    link_bytes: list[float]
    # These two are of the rank with the most.
    memory_mib: float
    descriptors: int


def ratio(ours: list[float], theirs: list[float]) -> float:
    return median(a / b for a, b in zip(ours, theirs, strict=True))


@dataclass(frozen=True)
class Finding:
    draw: Draw
    # Each is figures, or why there are none.
    ours: Figures | str
    stock: Figures | str
    # btl/tcp once more, if the draw has been repeated.
    control: Figures | str | None = None

    @property
    def badness(self) -> float:
        """Our time over btl/tcp's."""
        if isinstance(self.ours, str):
            return float("inf")
        return 0 if isinstance(self.stock, str) else ratio(self.ours.seconds, self.stock.seconds)

    def cells(self) -> list[str]:
        ours, stock, one = self.ours, self.stock, self.draw
        cells = [
            str(one.seed),
            one.program,
            f"{one.hosts} x {one.ranks_per_host}",
            str(one.network),
        ]
        if isinstance(ours, str):
            return [*cells, f"fabric {ours}", *"----"]
        if isinstance(stock, str):
            return [*cells, f"btl/tcp {stock}", *"----"]
        control = self.control
        return [
            *cells,
            f"{self.badness:.3g}x",
            f"{ratio(control.seconds, stock.seconds):.3g}x"
            if isinstance(control, Figures)
            else "-",
            f"{ratio(ours.link_bytes, stock.link_bytes):.3g}x",
            f"{ours.memory_mib - stock.memory_mib:+.0f}",
            f"{ours.descriptors - stock.descriptors:+}",
        ]


def read_figures(job: Job, turns: int, is_ours: bool) -> Figures | str:
    found = re.findall(r"^turn (\S+) (\S+)$", job.output, re.MULTILINE)
    peaks = re.search(r"peaks (\S+) (\d+)$", job.output, re.MULTILINE)
    if job.status != 0 or len(found) != turns or not peaks:
        return job.complaint()
    if is_ours and not re.search(r"network received: [1-9]", job.output):
        return "carried nothing"
    seconds, link_bytes = ([float(turn[i]) for turn in found] for i in (0, 1))
    return Figures(seconds, link_bytes, float(peaks[1]), int(peaks[2]))


@dataclass(frozen=True)
class Search:
    launcher: Launcher
    program: Path
    seconds: float
    ours: Transport

    def compare(
        self, one: Draw, transports: Mapping[str, Transport], turns: int
    ) -> dict[str, Figures | str]:
        """The jobs take turns, so that drift hits them alike."""
        command = [str(self.program), *one.arguments, str(turns), str(self.seconds)]
        jobs = {}
        running = []
        for name, transport in transports.items():
            jobs[name] = self.launcher.start(one.site, transport, command)
            if jobs[name].await_pause(LIMIT):
                running.append(jobs[name])
        for _ in range(turns):
            running = [
                job
                for job in running[1:] + running[:1]
                if job.run_until("done", LIMIT) and job.await_pause(LIMIT)
            ]
        return {
            name: read_figures(job.finish(LIMIT), turns, name == "ours")
            for name, job in jobs.items()
        }

    def examine(self, one: Draw) -> Finding:
        pair = {"ours": self.ours, "stock": STOCK}
        finding = Finding(one, **self.compare(one, pair, FIRST_TURNS))
        if finding.badness <= SUSPECT_RATIO or isinstance(finding.ours, str):
            return finding
        return Finding(one, **self.compare(one, pair | {"control": STOCK}, CONFIRMING_TURNS))


def show(findings: list[Finding], most: int) -> None:
    header = ["Seed", "Program", "Hosts x ranks", "Network", "Time", "Control", "Bytes on the link"]
    header += ["Peak MiB", "Descriptors"]
    worst = sorted(findings, key=lambda finding: -finding.badness)[:most]
    for cells in header, ["---"] * len(header), *(finding.cells() for finding in worst):
        print("|", " | ".join(cells), "|")
    ratios = [finding.badness for finding in findings if finding.badness > 0]
    slow = sum(one > SUSPECT_RATIO for one in ratios)
    if ratios:
        print(
            f"\nDraws: {len(ratios)}; above {SUSPECT_RATIO}x: {slow};",
            f"the median: {median(ratios):.3g}x; the best: {min(ratios):.3g}x.",
        )
    print(
        "Each figure is over btl/tcp's. The control is btl/tcp against itself, in a repeated draw."
    )


def seeds_from(text: str) -> list[int]:
    seeds: list[int] = []
    for word in text.replace(",", " ").split():
        if not (found := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)):
            raise argparse.ArgumentTypeError(
                f'"{word}" is neither a seed nor a range such as 1-200'
            )
        seeds += range(int(found[1]), int(found[2] or found[1]) + 1)[:100_000]
    if not seeds:
        raise argparse.ArgumentTypeError(f'"{text}" holds no seed')
    return seeds


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, required=True, help="the MPI program, built from drawn.c")
    add("--relay", type=Path, required=True, help="the program that delays a link")
    add("--plugin", type=Path, required=True, metavar="DIR", help="the plugin's folder")
    add("--mpirun", default="mpirun")
    add("--seeds", type=seeds_from, default="1-200", help="seeds and ranges (%(default)s)")
    add("--seconds", type=float, default=0.2, help="the least length of a turn (%(default)s)")
    add("--fabric-flags", type=shlex.split, default=[], help="mpirun flags for the plugin's jobs")
    add("--show", type=int, default=20, metavar="N", help="how many to list (%(default)s)")
    add("--log", type=Path, default="bench.log", help="for the jobs' output (%(default)s)")
    options = parser.parse_args()
    if not 0 < options.seconds <= LIMIT / 4:
        parser.error(f"--seconds must be above 0 and at most {LIMIT / 4:g}")
    return options


def main() -> int:
    options = parse_options()
    options.log.write_text("")
    environment = {"FABRIC_RELAY": str(options.relay.resolve())}
    launcher = Launcher(options.mpirun, options.plugin.resolve(), options.log, environment)
    ours = replace(OURS, flags=tuple(options.fabric_flags))
    search = Search(launcher, options.program.resolve(), options.seconds, ours)
    findings = []
    try:
        for seed in options.seeds:
            findings.append(search.examine(draw(seed)))
            print(*findings[-1].cells(), sep="; ", file=sys.stderr, flush=True)
    except (CannotRun, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bench: interrupted; these are the draws so far", file=sys.stderr)
    show(findings, options.show)
    return int(any(isinstance(finding.ours, str) for finding in findings))


if __name__ == "__main__":
    sys.exit(main())
