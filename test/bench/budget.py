# SPDX-License-Identifier: BSD-3-Clause
"""Counts rank 0's instructions and system calls with callgrind, for the measures in budget.c."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from launch import Launcher, Site
from programs import Steps, Trial, read_outcomes
from transports import Transport

JOB_SECONDS = 180
CALLGRIND = (
    "valgrind --quiet --tool=callgrind --collect-atstart=no --toggle-collect=counted_turn"
    " --dump-after=end_of_count --collect-systime=yes --compress-strings=no"
    " --dump-instr=yes --dump-line=no --compress-pos=no"
)
# Open MPI polls its own descriptors by the clock, which would make the counts depend on time.
RARE_EVENT_POLLS = ("--mca", "mpi_event_tick_rate", "1000000000")
OWNERS = {"mca_btl_fabric.so": "plugin", "libfabric.so": "libfabric"}
# These enter the kernel only under valgrind, which hides the vDSO.
CLOCKS = re.compile("clock_gettime|gettimeofday")


@dataclass(frozen=True)
class CountedProgram:
    launcher: Launcher
    path: Path

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        return transport.is_plugin

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps:
        """Counts do not drift, so they are all taken in the first step."""
        transport = replace(transport, flags=(*transport.flags, *RARE_EVENT_POLLS))
        with TemporaryDirectory() as folder:
            profiles = f"{folder}/profile"
            tool = f"{CALLGRIND} --callgrind-out-file={shlex.quote(profiles)}"
            script = f'test $OMPI_COMM_WORLD_RANK = 0 && exec {tool} "$@"; exec "$@"'
            # Here --seconds only gives the program's watchdog more patience.
            program = [str(self.path), "--seconds=6", "--counters", *map(str, trials)]
            job = self.launcher.run(
                site, transport, ["sh", "-c", script, "sh", *program], JOB_SECONDS
            )
            outcomes = read_outcomes(job, trials, site.path)
            for number, (trial, outcome) in enumerate(outcomes.items(), 1):
                if not isinstance(outcome, str):
                    costs = read_profile(Path(f"{profiles}.{number}").read_text())
                    shares = {name: round(n / outcome["value"], 2) for name, n in costs.items()}
                    outcomes[trial] = shares if costs["plugin"] else "nothing counted"
        yield outcomes


def read_profile(text: str) -> dict[str, int]:
    """The instructions by the library that holds them, and the system calls.

    Callgrind counts system calls even while it does not collect, so each instruction is granted
    no more of them than it has executions.
    """
    costs = dict.fromkeys((*OWNERS.values(), "rest"), 0)
    executions: Counter[tuple[str, str]] = Counter()
    traps: Counter[tuple[str, str]] = Counter()
    owner, function, previous = "rest", "", ""
    for line in text.splitlines():
        if line.startswith("ob="):
            owner = next((name for file, name in OWNERS.items() if file in line), "rest")
        elif line.startswith("fn="):
            # A suffix such as '2 marks a level of recursion.
            function = line.partition("'")[0]
        # The line after "calls=" repeats the costs of the callee.
        elif line.startswith("0x") and not previous.startswith("calls="):
            address, instructions, system_calls, *_ = (*line.split(), "0", "0")
            costs[owner] += int(instructions)
            executions[function, address] += int(instructions)
            if not CLOCKS.search(function):
                traps[function, address] += int(system_calls)
        previous = line
    return costs | {"system_calls": (traps & executions).total()}
