#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Runs two short jobs through the plugin on this machine: over shm, and over TCP on loopback."""

import argparse
import os
import sys
from pathlib import Path

from groups import KIB, MIB, Row
from launch import Launcher, Site
from programs import OwnProgram
from table import markdown, three_digits
from transports import FABRIC, Transport

ROWS = [Row("latency", 8), Row("rate", 8), Row("bandwidth", 4 * KIB), Row("bandwidth", MIB)]
# Each provider, with the path on which the plugin counts its traffic.
ROUTES = {"shm": "shm", "tcp": "network"}

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": str(int(len(os.sched_getaffinity(0)) < 2)),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the benchmark's MPI program")
    parser.add_argument("--plugin", type=Path, required=True, help="the plugin's folder")
    parser.add_argument("--mpirun", default="mpirun")
    options = parser.parse_args()

    log = Path("demo.log")
    log.write_text("")
    launcher = Launcher(options.mpirun, options.plugin.resolve(), log, ENVIRONMENT)
    program = OwnProgram(launcher, options.program.resolve(), seconds=0.2)
    lines = [["Measure", "Provider", "Result", "Bytes sent", "Bytes that fabric counted"]]
    for provider, path in ROUTES.items():
        own = {"btl": FABRIC, "btl_fabric_provider": provider, "btl_fabric_if_include": "lo"}
        transport = Transport({"pml": "ob1", **own})
        steps = program.steps(Site(path, hosts=0), transport, [row.trial for row in ROWS])
        outcomes = {trial: outcome for step in steps for trial, outcome in step.items()}
        for row in ROWS:
            if isinstance(figures := outcomes[row.trial], str):
                print(
                    f"{log.read_text()}demo: {row.trial} on {provider}: {figures}", file=sys.stderr
                )
                return 1
            counts = (f"{figures[name]:,.0f}" for name in ("payload", path))
            lines.append([row.title, provider, three_digits(figures["value"]), *counts])

    print(f"\nTwo ranks on this machine, Open MPI {launcher.open_mpi_version}, --mca btl fabric\n")
    print(markdown(lines))
    print("\nThe plugin's counters, which include MPI's headers, show that it carried the traffic.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
