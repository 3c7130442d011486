# SPDX-License-Identifier: BSD-3-Clause
"""Starts a job on test hosts."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Timer

from transports import Transport

CLUSTER = Path(__file__).resolve().parent.parent / "rig" / "cluster"
SHAPE = CLUSTER.with_name("shape")
CONGESTION_CONTROL = "/proc/sys/net/ipv4/tcp_congestion_control"
NO_NAMESPACES = 77
LOOK_AGAIN_SECONDS = 0.002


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
    # With several hosts: how many ranks share each one's core.
    ranks_per_host: int = 1
    # Options for test/rig/shape.
    shape: tuple[str, ...] = ()
    # A waiting rank lets others have the core, whatever the transport.
    yields: bool = False
    # Ranks 0 and 1 have a core each on the first host, and one more rank is on the second.
    has_bystander: bool = False
    # Shell commands for the launcher, which change the network further.
    commands: tuple[str, ...] = ()
    # How many ranks the last host has fewer than the others.
    shortfall: int = 0
    # The ranks go round the hosts, instead of filling each in turn.
    by_node: bool = False
    # On a machine with a core for each rank, the ranks of a host do not share one.
    spreads: bool = False

    @property
    def ranks(self) -> int:
        if self.has_bystander:
            return 3
        return max(2, self.hosts * self.ranks_per_host - self.shortfall)

    def enter(self) -> list[str]:
        """The words that run the command after them within reach of the hosts."""
        if self.hosts == 0:
            return []
        words = [str(CLUSTER), "--hosts", str(self.hosts)]
        has_room = self.spreads and self.ranks <= len(os.sched_getaffinity(0))
        if self.hosts > 1 and not self.has_bystander and not has_room:
            words.append("--pin")
        limits = [
            f"tc -n h{host} qdisc add dev eth{rail} root tbf rate {rate} burst 80k latency 50ms"
            for host in range(1, self.hosts + 1)
            for rail, rate in enumerate(self.rates)
            if rate
        ]
        # The plugin would replace BBR on a short path, so the peers get the same. A shaped link
        # may be long, where it keeps the system's.
        limits += [
            f"echo reno | ip netns exec h{host} tee {CONGESTION_CONTROL} >/dev/null"
            for host in range(1, self.hosts + 1)
            if "--round-trip" not in self.shape
        ]
        script = " && ".join([*limits, *self.commands, 'exec "$@"'])
        words += ["--rails", str(len(self.rates)), "--", "sh", "-c", script, "sh"]
        return [*words, str(SHAPE), *self.shape, "--"] if self.shape else words

    def place(self, command: Sequence[str]) -> list[str]:
        """The mpirun arguments that start command on two cores."""
        if self.hosts > 1 and not self.has_bystander:
            hosts = ",".join(f"h{i + 1}:{self.ranks_per_host}" for i in range(self.hosts))
            mapping = ["--map-by", "node"] if self.by_node else []
            return ["-np", str(self.ranks), "--host", hosts, *mapping, *command]
        # Two commands, joined by a colon, would crash Open MPI 5.0.7's remote daemon.
        cores = sorted(os.sched_getaffinity(0))
        pin = f'exec taskset -c $((OMPI_COMM_WORLD_RANK ? {cores[-1]} : {cores[0]})) "$@"'
        host = "h1:2" if self.hosts else "localhost:2"
        words = ["-np", str(self.ranks), "--host", host + (",h2" if self.has_bystander else "")]
        return [*words, "--bind-to", "none", "sh", "-c", pin, "sh", *command]


TWO_HOSTS = Site("network", hosts=2)
ONE_HOST = Site("shm", hosts=1)
NEIGHBOURS = Site("shm", hosts=2, has_bystander=True)


@dataclass(frozen=True)
class Job:
    """A job that has ended."""

    status: int
    output: str

    def complaint(self) -> str:
        """What went wrong, in a few words."""
        if own := re.search(r"^bench: (.*)", self.output, re.MULTILINE):
            return own[1]
        if self.status == -signal.SIGKILL:
            return "hangs"
        if re.search(r"Signal: |signal \d+", self.output):
            return "crashes"
        return "fails"


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    is_stopped: bool


def descendants(root: int) -> list[Process]:
    children = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            head, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
            state, parent, *_ = rest.split()
            children[int(parent)].append(Process(pid, head.partition("(")[2], state == "T"))
    family = list(children[root])
    for process in family:
        family += children.pop(process.pid, [])
    return family


class RunningJob:
    """A job whose ranks may stop themselves between turns, and then cost other jobs nothing."""

    def __init__(self, words: Sequence[str], ranks: int, log: Path) -> None:
        self.words, self.ranks, self.log = words, ranks, log
        self.output = ""
        self.stopped: list[int] = []
        self.process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def await_pause(self, seconds: float) -> bool:
        """False if the job has ended instead, or has been ended for taking too long."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            self.stopped = [p.pid for p in descendants(self.process.pid) if p.is_stopped]
            if len(self.stopped) == self.ranks:
                return True
            time.sleep(LOOK_AGAIN_SECONDS)
        self.stopped = []
        self.process.kill()
        return False

    def run_until(self, last_line: str | None, seconds: float) -> bool:
        """Let the ranks go on. False if the output ends without that line."""
        assert self.process.stdout
        limit = Timer(seconds, self.process.kill)
        limit.start()
        try:
            while self.stopped:
                os.kill(self.stopped.pop(), signal.SIGCONT)
            for line in self.process.stdout:
                self.output += line
                if line.rstrip() == last_line:
                    return True
            return False
        finally:
            limit.cancel()

    def finish(self, seconds: float) -> Job:
        self.run_until(None, seconds)
        status = self.process.wait()
        with self.log.open("a") as log:
            print("$", shlex.join(self.words), file=log)
            print(f"{self.output}status {status}\n", file=log)
        if status == NO_NAMESPACES and self.output.startswith("cluster:"):
            raise CannotRun(self.output.strip())
        return Job(status, self.output)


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
        return self.start(site, transport, command).finish(seconds)

    def start(self, site: Site, transport: Transport, command: Sequence[str]) -> RunningJob:
        # Parameters go in the environment, where a user's flags can override them.
        parameters = dict(transport.parameters)
        folder = transport.other_build or self.plugin_folder
        if (transport.is_plugin or transport.has_plugin_installed) and folder:
            parameters["opal_mca_base_component_path"] = f"{folder}:SYS_DEFAULT"
        if site.yields:
            parameters["mpi_yield_when_idle"] = "1"
        settings = {f"OMPI_MCA_{name}": value for name, value in parameters.items()}
        words = [
            "env",
            *(f"{name}={value}" for name, value in {**self.environment, **settings}.items()),
            *site.enter(),
            *(self.mpirun, *transport.flags, *site.place(command)),
        ]
        # The job ends with the driver, and on test hosts so do its stopped ranks.
        return RunningJob(["setpriv", "--pdeathsig", "KILL", *words], site.ranks, self.log)
