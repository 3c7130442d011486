# SPDX-License-Identifier: BSD-3-Clause
"""Starts a job on test hosts."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from transports import Transport

CLUSTER = Path(__file__).resolve().parent.parent / "rig" / "cluster"
NO_NAMESPACES = 77
TIMED_OUT = (124, 137)


class CannotRun(Exception):
    """No job can be started on this machine."""


@dataclass(frozen=True)
class Site:
    """Where the ranks run."""

    # The plugin's path that must carry the traffic: "shm" or "network".
    path: str
    # 0 runs on this machine as it is, without namespaces.
    hosts: int
    # For each rail, a rate in tc's notation, or None for no limit.
    rates: tuple[str | None, ...] = (None,)
    # With two hosts: how many ranks share each one's core.
    ranks_per_host: int = 1

    def enter(self) -> list[str]:
        """The words that run the command after them within reach of the hosts."""
        if self.hosts == 0:
            return []
        words = [str(CLUSTER), "--hosts", str(self.hosts)]
        if self.hosts == 2:
            words.append("--pin")
        limits = [
            f"tc -n h{host} qdisc add dev eth{rail} root tbf rate {rate} burst 256k latency 50ms"
            for host in range(1, self.hosts + 1)
            for rail, rate in enumerate(self.rates)
            if rate
        ]
        script = " && ".join([*limits, 'exec "$@"'])
        return [*words, "--rails", str(len(self.rates)), "--", "sh", "-c", script, "sh"]

    def place(self, command: Sequence[str]) -> list[str]:
        """The mpirun arguments that start command on two cores."""
        if self.hosts == 2:
            each = self.ranks_per_host
            return ["-np", str(2 * each), "--host", f"h1:{each},h2:{each}", *command]
        # Two commands, joined by a colon, would crash Open MPI 5.0.7's remote daemon.
        cores = sorted(os.sched_getaffinity(0))
        pin = f'exec taskset -c $((OMPI_COMM_WORLD_RANK ? {cores[-1]} : {cores[0]})) "$@"'
        host = "h1:2" if self.hosts else "localhost:2"
        return ["-np", "2", "--host", host, "--bind-to", "none", "sh", "-c", pin, "sh", *command]


TWO_HOSTS = Site("network", hosts=2)
ONE_HOST = Site("shm", hosts=1)


@dataclass(frozen=True)
class Job:
    """A job that has ended."""

    status: int
    output: str

    def complaint(self) -> str:
        """What went wrong, in a few words."""
        if own := re.search(r"^bench: (.*)", self.output, re.MULTILINE):
            return own[1]
        if self.status in TIMED_OUT:
            return "hangs"
        if re.search(r"Signal: |signal \d+", self.output):
            return "crashes"
        return "fails"


@dataclass(frozen=True)
class Launcher:
    mpirun: str
    plugin_folder: Path | None
    # Every job's command and output are added to this file.
    log: Path
    environment: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def open_mpi_version(self) -> str:
        try:
            text = subprocess.check_output([self.mpirun, "--version"], text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise CannotRun(f"{self.mpirun} does not run: {error}") from error
        if not (match := re.search(r"\) (\d+\.\S+)", text)):
            raise CannotRun(f"{self.mpirun} is not Open MPI's")
        return match[1]

    @property
    def open_mpi_major(self) -> int:
        return int(self.open_mpi_version.partition(".")[0])

    def run(self, site: Site, transport: Transport, command: Sequence[str], seconds: float) -> Job:
        # Parameters go in the environment, where a user's flags can override them.
        parameters = dict(transport.parameters)
        if transport.is_plugin and self.plugin_folder:
            parameters["opal_mca_base_component_path"] = f"{self.plugin_folder}:SYS_DEFAULT"
        settings = {f"OMPI_MCA_{name}": value for name, value in parameters.items()}
        words = [
            "env",
            *(f"{name}={value}" for name, value in {**self.environment, **settings}.items()),
            *site.enter(),
            *("timeout", "--foreground", "--kill-after=5", f"{seconds:.0f}"),
            *(self.mpirun, *transport.flags, *site.place(command)),
        ]
        result = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        with self.log.open("a") as log:
            print("$", shlex.join(words), file=log)
            print(f"{result.stdout}status {result.returncode}\n", file=log)
        if result.returncode == NO_NAMESPACES and result.stdout.startswith("cluster:"):
            raise CannotRun(result.stdout.strip())
        return Job(result.returncode, result.stdout)
