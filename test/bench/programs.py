# SPDX-License-Identifier: BSD-3-Clause
"""Takes measurements with our own MPI program."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from launch import Job, Launcher, Site
from transports import Transport

NOT_CARRIED = "not carried by fabric"
SIZE_SUFFIXES = {"m": 1 << 20, "k": 1 << 10}


@dataclass(frozen=True)
class Trial:
    """One of the measures in main.c, at one size. A size of 0 leaves it to the measure."""

    measure: str
    size: int = 0

    def __str__(self) -> str:
        if self.size == 0:
            return self.measure
        for suffix, unit in SIZE_SUFFIXES.items():
            if self.size % unit == 0:
                return f"{self.measure}:{self.size // unit}{suffix}"
        return f"{self.measure}:{self.size}"

    @property
    def needs_threads(self) -> bool:
        return self.measure.startswith("thread-")


# A trial's figures by name, or why there are none.
Outcome = dict[str, float] | str


class Program(Protocol):
    def can_run(self, transport: Transport, trial: Trial) -> bool: ...

    def run(
        self, site: Site, transport: Transport, trials: Sequence[Trial]
    ) -> dict[Trial, Outcome]: ...


@dataclass(frozen=True)
class OwnProgram:
    launcher: Launcher
    path: Path
    seconds: float

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        return not transport.bare or trial.measure in ("latency", "rate", "bandwidth")

    def run(
        self, site: Site, transport: Transport, trials: Sequence[Trial]
    ) -> dict[Trial, Outcome]:
        """Run the trials in few jobs. When one of them ends a job, the rest get another."""
        outcomes: dict[Trial, Outcome] = {}
        while waiting := [trial for trial in trials if trial not in outcomes]:
            # MPI_THREAD_MULTIPLE would slow the others down.
            batch = [trial for trial in waiting if trial.needs_threads == waiting[0].needs_threads]
            job = self._start(site, transport, batch)
            outcomes |= read_outcomes(job, batch, site.path if transport.is_plugin else None)
        return outcomes

    def _start(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Job:
        command = [str(self.path), f"--seconds={self.seconds}", *map(str, trials)]
        if trials[0].needs_threads:
            command.append("--threads")
        if transport.is_plugin:
            command.append("--counters")
        if transport.bare:
            command.append(f"--bare={transport.bare}")
        # The program has a watchdog for each trial. This limit is for mpirun itself.
        limit = 30 + len(trials) * (2 + 10 * self.seconds)
        return self.launcher.run(site, transport, command, limit)


def read_outcomes(job: Job, trials: Sequence[Trial], path: str | None) -> dict[Trial, Outcome]:
    """The outcomes up to the first failure. A path means that the plugin must have used it."""
    lines = job.output.splitlines()
    if f"begin {trials[0]}" not in lines:
        return dict.fromkeys(trials, "does not start")

    outcomes: dict[Trial, Outcome] = {}
    for trial in trials:
        if f"end {trial}" not in lines:
            return outcomes | {trial: job.complaint()}
        found = re.findall(rf"^figure {trial} (\w+) (\S+)$", job.output, re.MULTILINE)
        figures = {name: float(number) for name, number in found}
        carried = path is None or 0 < figures["payload"] <= figures[path]
        outcomes[trial] = figures if carried else NOT_CARRIED
    # A peer keeps its figures whatever its finalize does. The plugin does not.
    if path and job.status != 0:
        outcomes[trials[-1]] = f"{job.complaint()} at the end"
    return outcomes
