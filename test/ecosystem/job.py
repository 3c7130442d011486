# SPDX-License-Identifier: BSD-3-Clause
"""Starts an MPI program on two test hosts and keeps what each rank prints."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CLUSTER = Path(__file__).resolve().parent.parent / "rig" / "cluster"
MPIRUN = os.environ.get("MPIRUN", "mpirun")
RIG_UNAVAILABLE = 77

# mpirun would interleave the ranks' output within lines.
LOG_BY_RANK = ["sh", "-c", 'exec "$@" >"rank$OMPI_COMM_WORLD_RANK.log" 2>&1', "sh"]


class Failure(Exception):
    """A run went wrong."""


class LostDaemon(Failure):
    """One of Open MPI 5's launch daemons died, after which mpirun may still exit with 0."""


class Skip(Exception):
    """A run cannot be made on this machine."""


@cache
def open_mpi_major() -> int:
    version = subprocess.check_output([MPIRUN, "--version"], text=True)
    match = re.search(r"\) (\d+)\.", version)
    if not match:
        raise Failure(f"{MPIRUN} does not give an Open MPI version")
    return int(match[1])


@dataclass(frozen=True)
class Launcher:
    """How and where one case's jobs run."""

    btl: str
    folder: Path
    seconds: int
    plugin_folder: Path | None

    @property
    def needs_osc_pt2pt(self) -> bool:
        """Whether windows need osc/pt2pt, which refuses MPI_THREAD_MULTIPLE."""
        return self.btl == "tcp" and open_mpi_major() < 5

    def run(self, command: Sequence[str], ranks_per_host: int = 1) -> list[str]:
        """Run command on both hosts, and return the output of each rank."""
        hosts = f"h1:{ranks_per_host},h2:{ranks_per_host}"
        return self._launch(2 * ranks_per_host, ["--host", hosts, *self._transport()], command)

    def run_alone(self, command: Sequence[str]) -> str:
        """Run command as a single rank with no transport, for a result to compare with."""
        return self._launch(1, ["--host", "h1", "--mca", "btl", "self"], command)[0]

    def _transport(self) -> list[str]:
        if self.btl == "fabric":
            return ["--mca", "btl", "fabric", "--mca", "btl_fabric_report", "1"]
        osc = ["--mca", "osc", "sm,rdma,pt2pt"] if self.needs_osc_pt2pt else []
        return ["--mca", "btl", "self,tcp", *osc]

    def _environment(self) -> dict[str, str]:
        environment = {
            **os.environ,
            # The ranks may outnumber the cores.
            "OMPI_MCA_mpi_yield_when_idle": "1",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        if self.plugin_folder:
            environment["OMPI_MCA_mca_base_component_path"] = f"{self.plugin_folder}:SYS_DEFAULT"
        return environment

    def _launch(self, ranks: int, options: Sequence[str], command: Sequence[str]) -> list[str]:
        logs = [self.folder / f"rank{rank}.log" for rank in range(ranks)]
        for log in logs:
            log.write_text("")
        limit = ["timeout", "--foreground", "--kill-after=5", str(self.seconds)]
        mpirun = [MPIRUN, "-np", str(ranks), *options]
        # The hosts must see each other's temporary files, for MPI-IO and for spawned scripts.
        rank = ["env", f"TMPDIR={self.folder}", *LOG_BY_RANK, *command]

        launch_log = self.folder / "mpirun.log"
        start = time.monotonic()
        with launch_log.open("w") as output:
            status = subprocess.call(
                [str(CLUSTER), "--hosts", "2", "--", *limit, *mpirun, *rank],
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        outputs = [log.read_text(errors="replace") for log in logs]
        messages = launch_log.read_text(errors="replace")
        if status == RIG_UNAVAILABLE and not any(outputs):
            raise Skip(messages.strip())
        if "PRTE has lost communication with a remote daemon" in messages:
            raise LostDaemon("mpirun lost one of its daemons")
        if time.monotonic() - start >= self.seconds:
            raise Failure(f"not finished after {self.seconds} s")
        if status != 0:
            raise Failure(f"mpirun exited with status {status}")
        return outputs
