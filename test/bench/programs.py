# SPDX-License-Identifier: BSD-3-Clause
"""Takes measurements with our own MPI program."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from launch import Job, Launcher, RunningJob, Site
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
# A program's first step gets ready, each further one takes a trial, and the last one ends. A step
# gives the outcomes that it has learned, and may overrule an earlier one.
Steps = Iterator[dict[Trial, Outcome]]


class Program(Protocol):
    def can_run(self, transport: Transport, trial: Trial) -> bool: ...

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps: ...


@dataclass(frozen=True)
class OwnProgram:
    launcher: Launcher
    path: Path
    seconds: float

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        return not transport.bare or trial.measure in ("latency", "rate", "bandwidth")

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps:
        """The trials share a job. When one of them ends it, the rest get another."""
        # The program has a watchdog for each trial. This limit is for mpirun itself.
        limit = 30 + 2 * site.ranks + 40 * self.seconds
        path = site.path if transport.is_plugin else None
        first = 0
        job: RunningJob | None = self._start(site, transport, trials, limit)
        yield {}
        for index, trial in enumerate(trials):
            if job is None:
                first, job = index, self._start(site, transport, trials[index:], limit)
            if job.run_until(f"end {trial}", limit) and job.await_pause(limit):
                yield {}
            else:
                ended, job = job.finish(limit), None
                yield read_outcomes(ended, trials[first : index + 1], path)
        if job:
            yield read_outcomes(job.finish(limit), trials[first:], path)

    def _start(
        self, site: Site, transport: Transport, trials: Sequence[Trial], limit: float
    ) -> RunningJob:
        command = [str(self.path), "--take-turns", f"--seconds={self.seconds}", *map(str, trials)]
        if trials[0].needs_threads:
            command.append("--threads")
        if transport.is_plugin:
            command.append("--counters")
        if transport.bare:
            command.append(f"--bare={transport.bare}")
        job = self.launcher.start(site, transport, command)
        job.await_pause(limit)
        return job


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
