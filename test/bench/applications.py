# SPDX-License-Identifier: BSD-3-Clause
"""Takes measurements with the installed HPCC, LAMMPS and NWChem."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from launch import Launcher, Site
from osu import reported_bytes
from programs import NOT_CARRIED, Outcome, Steps, Trial
from transports import Transport

JOB_SECONDS = 120
LAMMPS_INPUT = Path(__file__).resolve().parent.parent / "ecosystem" / "molten-salt.lmp"
# With no hpccinf.txt, HPCC sizes its problems from a number of MiB in hpccmemf.txt.
HPCC_SIZE = "Process=8\n"
COMMANDS = {
    "random-access": ("hpcc",),
    "lammps": ("lmp", "-in", str(LAMMPS_INPUT), "-log", "none", "-nocite"),
    "nwchem": ("nwchem.openmpi", str(LAMMPS_INPUT.with_name("water-dimer.nw"))),
}


@dataclass(frozen=True)
class Applications:
    launcher: Launcher

    def can_run(self, transport: Transport, trial: Trial) -> bool:
        return not transport.bare

    def steps(self, site: Site, transport: Transport, trials: Sequence[Trial]) -> Steps:
        yield {}
        for trial in trials:
            yield {trial: self._run_one(site, transport.reporting(), trial)}

    def _run_one(self, site: Site, transport: Transport, trial: Trial) -> Outcome:
        with TemporaryDirectory() as folder:
            Path(folder, "hpccmemf.txt").write_text(HPCC_SIZE)
            transport = replace(transport, flags=(*transport.flags, "--wdir", folder))
            job = self.launcher.run(site, transport, COMMANDS[trial.measure], JOB_SECONDS)
            reports = [path.read_text() for path in Path(folder).glob("hpccoutf.txt")]
        figure = read_figure("\n".join([job.output, *reports]))
        if figure is None or (transport.is_plugin and job.status != 0):
            return job.complaint()
        if transport.is_plugin and reported_bytes(job.output, site.path) == 0:
            return NOT_CARRIED
        return {"value": figure}


def read_figure(text: str) -> float | None:
    """LAMMPS's µs a step, NWChem's ms, or HPCC's million updates a second if all were right."""
    if run := re.search(r"Total CCSD energy.*Total times +cpu:.* wall: +(\S+)s", text, re.S):
        return float(run[1]) * 1e3
    if loop := re.search(r"^Loop time of (\S+) on \d+ procs for (\d+) steps", text, re.M):
        return float(loop[1]) / int(loop[2]) * 1e6
    summary = dict(re.findall(r"^MPIRandomAccess_(\w+)=(\S+)$", text, re.M))
    return float(summary["GUPs"]) * 1e3 if summary.get("Errors") == "0" else None
