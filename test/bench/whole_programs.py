# SPDX-License-Identifier: BSD-3-Clause
"""Times whole runs of installed programs, start-up included, and compares their results."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

from launch import Job, Launcher, Site, descendants
from osu import reported_bytes
from problems import ENVIRONMENT, PROBLEMS, Problem
from programs import NOT_CARRIED, Outcome, Steps, Trial
from transports import Transport

# Start-up sleeps, which would go on while a job is stopped. So the first turn covers it.
FIRST_TURN_SECONDS = 1.5
TURN_SECONDS = 0.2
TIME_LIMIT_FACTOR = 20


@dataclass
class Run:
    """A job that runs only in its turns, so that the machine's moods hit all jobs alike."""

    process: subprocess.Popen[str]
    program: str
    folder: Path
    rank_count: int
    seconds: float = 0
    output: str | None = None
    ranks: list[int] = field(default_factory=list)

    def take_turn(self, length: float) -> None:
        start = time.monotonic()
        self.signal_ranks(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            self.output = self.process.communicate(timeout=length)[0]
        if self.output is None and not self.ranks:
            found = [p.pid for p in descendants(self.process.pid) if p.name == self.program]
            self.ranks = found if len(found) == self.rank_count else []
        self.signal_ranks(signal.SIGSTOP)
        self.seconds += time.monotonic() - start

    def signal_ranks(self, number: int) -> None:
        for pid in self.ranks if self.output is None else ():
            with suppress(ProcessLookupError):
                os.kill(pid, number)


@dataclass
class WholePrograms:
    launcher: Launcher
    seconds: float
    # The transports of the heat, and what they have done of its current trial.
    entrants: list[Transport] = field(default_factory=list)
    outcomes: dict[int, Outcome] = field(default_factory=dict)

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        return not transport.bare

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps:
        """The first transport to come to a trial runs it for all."""
        self.entrants.append(transport)
        yield {}
        for trial in trials:
            if id(transport) not in self.outcomes:
                outcomes = self._race(site, PROBLEMS[trial.measure])
                self.outcomes = dict(zip(map(id, self.entrants), outcomes, strict=True))
            yield {trial: self.outcomes.pop(id(transport))}
        self.entrants = [other for other in self.entrants if other is not transport]

    def _start(self, site: Site, transport: Transport, command: list[str], folder: Path) -> Run:
        exports = [word for item in ENVIRONMENT.items() for word in ("-x", "=".join(item))]
        flags = (*transport.flags, *exports, "--wdir", str(folder))
        # Users name no PML for a BTL. Open MPI then loads the others too, which takes time.
        parameters = {k: v for k, v in transport.reporting().parameters.items() if v != "ob1"}
        job = self.launcher.start(
            site, replace(transport, parameters=parameters, flags=flags), command
        )
        run = Run(job.process, Path(command[0]).name, folder, site.ranks)
        run.take_turn(FIRST_TURN_SECONDS)
        return run

    def _race(self, site: Site, problem: Problem) -> list[Outcome]:
        with TemporaryDirectory() as name:
            top = Path(name)
            (top / "input").mkdir()
            command = problem.prepare(top / "input", self.seconds)
            runs = [
                self._start(site, transport, command, copytree(top / "input", top / str(number)))
                for number, transport in enumerate(self.entrants)
            ]
            while running := [run for run in runs if run.output is None]:
                for run in running:
                    if run.seconds > TIME_LIMIT_FACTOR * max(self.seconds, 3):
                        run.process.kill()
                    run.take_turn(TURN_SECONDS)
            return list(self._judge(site, problem, runs))

    def _judge(self, site: Site, problem: Problem, runs: Sequence[Run]) -> Iterator[Outcome]:
        results = [problem.read_result(run.folder, run.output or "") for run in runs]
        by_peers = [r for r, t in zip(results, self.entrants, strict=True) if r and not t.is_plugin]
        for run, result, transport in zip(runs, results, self.entrants, strict=True):
            job = Job(run.process.returncode, run.output or "")
            with self.launcher.log.open("a") as log:
                print(f"$ {run.process.args!r}\n{job.output}status {job.status}\n", file=log)
            if not result or (transport.is_plugin and job.status != 0):
                yield job.complaint()
            elif transport.is_plugin and reported_bytes(job.output, site.path) == 0:
                yield NOT_CARRIED
            elif by_peers and not agree(result, by_peers[0]):
                yield "other results"
            else:
                yield {"value": run.seconds}


def agree(a: Sequence[float], b: Sequence[float]) -> bool:
    """Sums may be taken in another order, which changes only their last digits."""
    return len(a) == len(b) and all(map(math.isclose, a, b))
