# SPDX-License-Identifier: BSD-3-Clause
"""Takes measurements with a user's build of the OSU micro-benchmarks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from launch import CannotRun, Launcher, Site
from programs import NOT_CARRIED, Outcome, Steps, Trial
from transports import Transport

JOB_SECONDS = 60
LARGEST_SMALL_SIZE = 8192


@dataclass(frozen=True)
class Counterpart:
    program: str
    # Whether it prints MB/s where the row wants millions of messages a second.
    per_byte: bool = False
    # osu_fop_latency takes its size from the datatype.
    options: tuple[str, ...] = ("-m", "{size}:{size}")


COUNTERPARTS = {
    "latency": Counterpart("osu_latency"),
    "rate": Counterpart("osu_mbw_mr", per_byte=True),
    "bandwidth": Counterpart("osu_bw"),
    "both-ways": Counterpart("osu_bibw"),
    "put-flush": Counterpart("osu_put_latency"),
    "put-rate": Counterpart("osu_put_bw", per_byte=True),
    "fetch-add": Counterpart("osu_fop_latency", options=()),
    "allreduce": Counterpart("osu_allreduce"),
    "alltoall": Counterpart("osu_alltoall"),
    "broadcast": Counterpart("osu_bcast"),
}


class OsuPrograms:
    def __init__(self, launcher: Launcher, folder: Path) -> None:
        self.launcher = launcher
        self.paths = {path.name: path for path in folder.resolve().rglob("osu_*") if path.is_file()}
        if "osu_latency" not in self.paths:
            raise CannotRun(f"there is no osu_latency under {folder}")

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        counterpart = COUNTERPARTS.get(trial.measure)
        return not transport.bare and counterpart is not None and counterpart.program in self.paths

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps:
        yield {}
        for trial in trials:
            yield {trial: self._run_one(site, transport.reporting(), trial)}

    def _run_one(self, site: Site, transport: Transport, trial: Trial) -> Outcome:
        counterpart = COUNTERPARTS[trial.measure]
        iterations = 2000 if trial.size <= LARGEST_SMALL_SIZE else max(10, (16 << 20) // trial.size)
        command = [
            str(self.paths[counterpart.program]),
            *(option.format(size=trial.size) for option in counterpart.options),
            *("-i", str(iterations), "-x", str(iterations // 10)),
        ]
        job = self.launcher.run(site, transport, command, JOB_SECONDS)
        line = re.search(r"^\d+ +(\d+\.\d+)", job.output, re.MULTILINE)
        if not line or (transport.is_plugin and job.status != 0):
            return job.complaint()
        if transport.is_plugin and reported_bytes(job.output, site.path) < iterations * trial.size:
            return NOT_CARRIED
        return {"value": float(line[1]) / (trial.size if counterpart.per_byte else 1)}


def reported_bytes(output: str, path: str) -> int:
    """What the plugin's report says that the ranks sent on a path."""
    pattern = rf"btl/fabric: rank \d+ on \S+: {path} (?!received)\S+: \d+ messages, (\d+) bytes"
    return sum(map(int, re.findall(pattern, output)))
