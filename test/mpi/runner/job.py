# SPDX-License-Identifier: BSD-3-Clause
"""One mpirun: its command line, its time limit, and what it printed."""

import re
import shlex
import socket
import subprocess
import time
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner import sanitizers
from runner.build import Build
from runner.outcomes import Failure, Skip, expect
from runner.transports import TRANSPORTS, Layout, Transport

CLUSTER = Path(__file__).resolve().parents[2] / "rig" / "cluster"
NO_NAMESPACES = 77
GRACE_SECONDS = 5
# Our lines are written whole, but mpirun can put one into the middle of somebody else's.
OUR_LINE_WITHIN_ANOTHER = re.compile(r"(?<=.)(?=btl/fabric: |FAILED on rank |test: )")
CRASH = re.compile(
    r"^.*(\*\*\* Process received signal|Caught signal|exited on signal|^strict: ).*", re.M
)


@dataclass(frozen=True)
class Output:
    status: int
    text: str

    def lines(self, pattern):
        """Like re.findall, for a pattern that starts a line."""
        return re.findall(f"^{pattern}", OUR_LINE_WITHIN_ANOTHER.sub("\n", self.text), re.M)

    @property
    def errors(self):
        return self.lines("btl/fabric: error: (.*)")

    def measured(self, name):
        """The largest figure that a rank gave to measure()."""
        values = self.lines(rf"test: measured {name} (-?\d+)$")
        expect(values, f"no rank measured {name}")
        return max(map(int, values))


@dataclass(frozen=True)
class Job:
    """A case receives one of these, varies it with but(), and starts it."""

    build: Build
    transport: Transport
    layout: Layout
    # Receives the commands, their output and the sanitizers' reports.
    folder: Path
    seconds: float
    mca: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    # Folders of components to load beside the plugin.
    components: tuple[Path, ...] = ()
    # Options for test/rig/cluster, such as ("--rails", "2").
    rig: tuple[str, ...] = ()
    # A shell script for the launcher, in which "$@" is mpirun. It can rewire the hosts beforehand,
    # break something meanwhile, or look around afterwards.
    script: str | None = None
    # A pattern for errors of the plugin's that the program provokes, and then lives with.
    provoked: str | None = None

    def but(self, mca=None, environment=None, **changes):
        return replace(
            self,
            mca=self.mca | (mca or {}),
            environment=self.environment | (environment or {}),
            **changes,
        )

    def without_plugin(self):
        loopback = {"btl_tcp_if_include": "lo"} if self.layout.hosts == 1 else {}
        return self.but(loopback, transport=TRANSPORTS["baseline"])

    def needs(self, framework, component):
        if not self.execute([self.build.ompi_info, "--parsable"]).lines(
            f"mca:{framework}:{component}:"
        ):
            raise Skip(f"this Open MPI was built without {framework}/{component}")

    def run_scenarios(self, *names):
        return self.run("run_scenarios", *names)

    def run(self, program, *arguments):
        """Start a program of test/mpi, and fail unless all of it went well."""
        output = self.start(program, *arguments)
        complaints = output.lines("(FAILED on .*|btl/fabric: error: .*)")
        if self.provoked:
            others = [line for line in complaints if not re.search(self.provoked, line)]
            complaints = others if complaints else [f"there is no error like {self.provoked}"]
        if complaints:
            raise Failure(complaints[0] + last_scenario(output))
        expect(output.status == 0, f"exit status {output.status}{last_scenario(output)}")
        finished = sorted(map(int, output.lines(r"test: rank (\d+) finished$")))
        expect(finished == list(range(self.layout.ranks)), f"only ranks {finished} finished")
        if self.transport.route and self.layout.ranks > 1:
            route = f"btl/fabric: {self.transport.route}"
            expect(output.lines(route), f"the report has no line like {route}")
        return output

    def start(self, program, *arguments, may_crash=False):
        """Start a program that may fail, but must not hang or crash."""
        if not isinstance(program, Path):
            program = self.build.file(f"test/mpi/{program}")
        output = self.execute([*self._mpirun(), program, *arguments])
        sanitizers.check_reports(self.folder)
        # mpirun calls it a crash when a test's script kills the ranks.
        while_alive = output.text.partition("test: killing the ranks")[0]
        if not may_crash and (crash := CRASH.search(while_alive)):
            raise Failure(f"a crash{last_scenario(output)}: {crash[0]}")
        return output

    def execute(self, command):
        """Run any command on the launcher, with the plugin on Open MPI's search path."""
        if self.script:
            command = ["sh", "-ec", self.script, "sh", *command]
        limit = ["timeout", "--foreground", f"--kill-after={GRACE_SECONDS}", f"{self.seconds:g}"]
        words = ["env", *self._launcher_environment(), *self._rig(), *limit, *command]
        words = [str(word) for word in words]

        with (self.folder / "commands").open("a") as commands:
            print(shlex.join(words), file=commands)
        start = time.monotonic()
        with (self.folder / "output").open("w+", errors="replace") as log:
            status = subprocess.call(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            log.seek(0)
            output = Output(status, log.read().replace("\0", ""))
        if status == NO_NAMESPACES and output.lines("cluster: "):
            raise Skip(output.text.strip())
        in_time = time.monotonic() - start < self.seconds
        expect(in_time, f"not finished after {self.seconds:g} s{last_scenario(output)}")
        return output

    def _rig(self):
        if not self.transport.in_verbs_guest:
            hosts = self.layout.hosts if self.layout.hosts > 1 else 0
            return [CLUSTER, "--hosts", hosts, *self.rig, "--"]
        # Anywhere else, a job outside the test hosts would use the machine's real network.
        if socket.gethostname() != "guest" or not Path("/sys/class/infiniband/rxe0").exists():
            raise Skip("verbs runs only inside test/rig/verbs-guest; use make check-verbs")
        return []

    def _launcher_environment(self):
        plugin = [self.build.plugin.parent] if self.transport.has_plugin else []
        folders = ":".join(map(str, [*plugin, *self.components, "SYS_DEFAULT"]))
        return [
            # conda-forge's libfabric sets this as it is activated.
            "--unset=FI_PROVIDER",
            # The long name, as Open MPI 5 hands the short one to PMIx too, which complains.
            f"OMPI_MCA_opal_mca_base_component_path={folders}",
            # The ranks may outnumber the cores.
            "OMPI_MCA_mpi_yield_when_idle=1",
            # When a spawned rank's socket gets the number of an earlier one, PMIx 4's server may
            # leave it out of its epoll set, and the rank hangs in PMIx_Init. poll() has no set.
            # Open MPI 5 has a later PMIx, and does not start without epoll.
            *(["EVENT_NOEPOLL=1"] if self.build.ompi_major < 5 else []),
        ]

    def _rank_environment(self):
        distances = ("SAME_PROCESS", "SAME_HOST", "OTHER_HOST")
        paths = zip(distances, self.transport.paths, strict=True)
        environment = {f"FABRIC_TEST_{distance}": path for distance, path in paths}
        environment["FABRIC_TEST_RANKS_PER_HOST"] = self.layout.ranks_per_host
        # The rigs have a /run of their own, which all their hosts share.
        environment["FABRIC_TEST_BOARD"] = f"/run/board-{uuid.uuid4().hex[:8]}"
        if self.transport.preload:
            environment["LD_PRELOAD"] = self.build.file(self.transport.preload)
        environment |= sanitizers.environment(self.build.sanitizer, self.folder)
        return environment | self.transport.environment | self.environment

    def _mpirun(self):
        layout = self.layout
        hosts = [f"h{i + 1}" for i in range(layout.hosts)] if layout.hosts > 1 else ["localhost"]
        words = [self.build.mpirun, "-np", layout.ranks, "--host"]
        words.append(",".join(f"{host}:{layout.ranks_per_host}" for host in hosts))

        if self.transport.in_verbs_guest:
            words += ["--bind-to", "none"]

        if self.build.ompi_major < 5:
            names = {"sm": "vader", "osc": "sm,rdma,pt2pt"}
        else:
            names = {"sm": "sm", "osc": "sm,rdma"}
        mca = {name: value.format(**names) for name, value in self.transport.mca.items()}
        for name, value in (mca | self.mca).items():
            words += ["--mca", name, value]
        for name, value in self._rank_environment().items():
            words += ["-x", f"{name}={value}"]
        return words


def last_scenario(output):
    started = output.lines("test: starting (.*)")
    return f", in scenario {started[-1]}" if started else ""
