#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Measures the plugin beside other transports, in interleaved rounds, and prints tables.

Exits with 1 if the plugin could not do a row. A missed target is shown, and is not an error.
"""

import argparse
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from applications import Applications
from budget import CountedProgram
from groups import GROUPS, NEEDS, Group, Row, select
from launch import CannotRun, Launcher, Site
from osu import OsuPrograms
from plot import draw, headline_bars, headline_rows
from programs import Outcome, OwnProgram, Program, Trial
from table import Results, group_table
from transports import Transport, known_transports
from whole_programs import WholePrograms


def word_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parse_options() -> tuple[argparse.Namespace, list[Group]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, required=True, help="the benchmark's MPI program")
    add("--ledger", type=Path, required=True, help="the library that accounts for memory")
    add("--relay", type=Path, required=True, help="the program that delays a link")
    add("--other-plugin", type=Path, metavar="DIR", help="another build's, for one more column")
    add("--plugin", type=Path, metavar="DIR", help="the plugin's folder, if not installed")
    add("--mpirun", default="mpirun")
    add("--only", type=word_list, default="default", help='groups and rows; "list" names them')
    add("--peers", type=word_list, help='the peers to run; "none" runs the plugin alone')
    add("--rounds", type=int, default=9, help="(%(default)s)")
    add("--seconds", type=float, default=0.1, help="the length of a measurement (%(default)s)")
    add("--fabric-flags", type=shlex.split, default=[], help="mpirun flags for the plugin's jobs")
    add("--osu", type=Path, metavar="DIR", help="measure with the OSU programs under DIR")
    add("--plot", type=Path, metavar="FILE", help="draw the headline ratios, as SVG")
    add("--log", type=Path, default="bench.log", help="for the jobs' output (%(default)s)")
    options = parser.parse_args()

    if options.only == ["list"]:
        for group in GROUPS:
            print(f"{group.name}:", *dict.fromkeys(row.trial for row in group.rows))
        parser.exit()
    if options.rounds < 1 or not 0 < options.seconds <= 600:
        parser.error("--rounds must be at least 1, and --seconds above 0 and at most 600")
    if not options.program.is_file():
        parser.error(f"{options.program} is not built")
    if options.other_plugin and not (options.other_plugin / "mca_btl_fabric.so").is_file():
        parser.error(f"{options.other_plugin} has no mca_btl_fabric.so")
    try:
        return options, select(options.only, [] if options.peers == ["none"] else options.peers)
    except ValueError as error:
        parser.error(str(error))


# For each trial, the transports that take it.
Heat = dict[Trial, list[str]]


def run_heat(
    program: Program, site: Site, heat: Heat, transports: Mapping[str, Transport]
) -> dict[str, dict[Trial, Outcome]]:
    """All jobs start first. Then they take each trial in turn, so that drift hits them alike."""
    steps = {
        name: program.steps(site, transport, trials)
        for name, transport in transports.items()
        if (trials := [trial for trial in heat if name in heat[trial]])
    }
    outcomes = {name: next(steps[name]) for name in steps}
    for takers in (*heat.values(), steps):
        for name in steps:
            outcomes[name] |= next(steps[name], {}) if name in takers else {}
    return outcomes


def measure(
    programs: Mapping[str, Program],
    groups: Sequence[Group],
    transports: Mapping[str, Transport],
    rounds: int,
) -> Results:
    results = Results()
    order = list(dict.fromkeys(name for group in groups for name in group.transports))
    rounds = 1 if all(group.is_counted for group in groups) else rounds
    for number in range(1, rounds + 1):
        print(f"round {number} of {rounds}", file=sys.stderr, flush=True)
        # MPI_THREAD_MULTIPLE would slow the other trials down, so it gets jobs of its own.
        heats: dict[tuple[str, Site, bool], Heat] = {}
        for group in groups:
            for row in group.rows if number == 1 or not group.is_counted else ():
                heat = heats.setdefault((group.program, group.site, row.trial.needs_threads), {})
                heat.setdefault(row.trial, []).extend(
                    name
                    for name in group.transports
                    if programs[group.program].can_run(transports[name], row.trial)
                    and not results.is_hopeless(group.site, name, row.trial)
                )
        in_order = {name: transports[name] for name in order}
        for (kind, site, _), heat in heats.items():
            for name, outcomes in run_heat(programs[kind], site, heat, in_order).items():
                for trial, outcome in outcomes.items():
                    results.add(site, name, trial, outcome)
        # No transport always has the same place in a round.
        order.append(order.pop(0))
    return results


def keep_measurable(
    programs: Mapping[str, Program], groups: Sequence[Group], transports: Mapping[str, Transport]
) -> list[Group]:
    needed = {NEEDS.get(row.measure) for group in groups for row in group.rows}
    missing = sorted(tool for tool in needed if tool and not shutil.which(tool))
    for tool in missing:
        print(f"bench: {tool} is not installed, so its rows are left out", file=sys.stderr)

    def is_measurable(group: Group, row: Row) -> bool:
        can_run = programs[group.program].can_run(transports[group.subject], row.trial)
        return can_run and NEEDS.get(row.measure) not in missing

    return [
        replace(group, rows=rows)
        for group in groups
        if (rows := [row for row in group.rows if is_measurable(group, row)])
    ]


def benchmark(options: argparse.Namespace, groups: Sequence[Group]) -> int:
    options.log.write_text("")
    plugin = options.plugin and options.plugin.resolve()
    environment = {"FABRIC_RELAY": str(options.relay.resolve())}
    launcher = Launcher(options.mpirun, plugin, options.log, environment)
    flags = tuple(options.fabric_flags)
    transports = known_transports(launcher.open_mpi_major, options.ledger.resolve(), flags)
    ours = {name for name, transport in transports.items() if transport.is_plugin}
    if options.other_plugin:
        groups = [replace(group, bystanders=(f"other {group.subject}",)) for group in groups]
        for group in groups:
            other = replace(transports[group.subject], other_build=options.other_plugin.resolve())
            transports[group.bystanders[0]] = other
    programs: dict[str, Program] = {
        "own": OwnProgram(launcher, options.program.resolve(), options.seconds),
        "callgrind": CountedProgram(launcher, options.program.resolve()),
        "applications": Applications(launcher),
        "whole": WholePrograms(launcher, options.seconds),
    }
    if options.osu:
        programs["own"] = OsuPrograms(launcher, options.osu)
    groups = keep_measurable(programs, groups, transports)
    if not groups:
        raise CannotRun("none of these rows can be measured")
    if options.plot and not headline_rows(groups):
        raise CannotRun("a plot needs a peer, and a row of ONLY=headline whose target is a ratio")

    results = measure(programs, groups, transports, options.rounds)

    for group in groups:
        print(f"\n### {group.title}\n\n{group_table(results, group)}")
    print(
        f"\nOpen MPI {launcher.open_mpi_version}{', OSU programs' if options.osu else ''};",
        f"rounds: {options.rounds}. A figure is their median ± half their range.\n"
        "The ratio is the first column's figure over the best peer's, as the median of the rounds.",
    )
    if options.plot:
        caption = (
            f"Open MPI {launcher.open_mpi_version}; two test hosts on one machine, joined by a"
            f" virtual link; logarithmic scale; rounds: {options.rounds}"
        )
        options.plot.write_text(draw(headline_bars(results, groups), caption))
    if any(results.failures(*key) for key in results.outcomes if key[1] in ours):
        print(f"bench: the plugin failed; {options.log} has the jobs' output", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    try:
        return benchmark(*parse_options())
    except (CannotRun, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
