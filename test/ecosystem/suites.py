# SPDX-License-Identifier: BSD-3-Clause
"""The outside suites: what each needs, and how it is run."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import verdicts
from job import Launcher, LostDaemon, Skip, open_mpi_major

# Debian's mpi4py is for this interpreter, which need not be the first on the PATH.
DEBIAN_PYTHON = "/usr/bin/python3"
LAMMPS_INPUT = Path(__file__).resolve().with_name("molten-salt.lmp")
NWCHEM_INPUT = Path(__file__).resolve().with_name("water-dimer.nw")
MPI4PY_RANK = Path(__file__).resolve().with_name("mpi4py_rank.py")

# The output of each rank, and a summary of the suite's verdict.
Result = tuple[list[str], str]


class OpenMpiFault(Exception):
    """A case has just failed without the plugin, through a known fault of Open MPI's own."""


@dataclass(frozen=True)
class Case:
    name: str
    packages: Sequence[str]
    run: Callable[[Launcher], Result]
    seconds: int = 300
    # The kinds of network traffic that fabric must have carried, beside messages.
    traffic: Sequence[str] = ()


def package_files(package: str) -> list[Path]:
    """List a Debian package's files, or skip if it is not installed."""
    if not shutil.which("dpkg-query"):
        raise Skip(f"needs the Debian package {package}")
    query = ["dpkg-query", "--listfiles", package]
    listing = subprocess.run(query, capture_output=True, text=True, check=False)
    if listing.returncode != 0:
        raise Skip(f"needs the package {package}")
    return [Path(line) for line in listing.stdout.splitlines()]


def run_hpcc(launcher: Launcher) -> Result:
    # With no hpccinf.txt, HPCC sizes its problems from this number of MiB.
    (launcher.folder / "hpccmemf.txt").write_text("Process=1\n")
    report = launcher.folder / "hpccoutf.txt"
    report.touch()
    outputs = launcher.run(["hpcc"], ranks_per_host=2)
    return outputs, verdicts.check_hpcc(report.read_text())


def run_scalapack(program: str, problems: str, ranks_per_host: int, launcher: Launcher) -> Result:
    files = package_files("scalapack-mpi-test")
    tester = next((path for path in files if path.match(f"openmpi-tests/{program}")), None)
    if not tester:
        raise Skip(f"the package scalapack-mpi-test has no {program} for Open MPI")
    shutil.copy(tester.with_name(problems), launcher.folder)
    outputs = launcher.run([str(tester)], ranks_per_host)
    return outputs, verdicts.check_residuals(outputs[0])


def run_lammps(launcher: Launcher) -> Result:
    command = ["lmp", "-in", str(LAMMPS_INPUT), "-log", "none", "-nocite"]
    reference = launcher.run_alone(command)
    outputs = launcher.run(command, ranks_per_host=2)
    return outputs, verdicts.check_lammps(outputs[0], reference)


def run_nwchem(launcher: Launcher) -> Result:
    command = ["nwchem.openmpi", str(NWCHEM_INPUT)]
    reference = replace(launcher, btl="tcp").run(command)[0]
    outputs = launcher.run(command, ranks_per_host=2)
    return outputs, verdicts.check_nwchem(outputs[0], reference)


def packaged_cases() -> list[Case]:
    # With four ranks on two cores, the LU and Cholesky testers mostly wait for a time slice.
    scalapack = ["scalapack-mpi-test"]
    return [
        Case("hpcc", ["hpcc"], run_hpcc),
        Case("scalapack-lu", scalapack, partial(run_scalapack, "xdlu", "LU.dat", 1)),
        Case("scalapack-cholesky", scalapack, partial(run_scalapack, "xdllt", "LLT.dat", 1)),
        Case("scalapack-qr", scalapack, partial(run_scalapack, "xdqr", "QR.dat", 2)),
        Case("lammps", ["lammps"], run_lammps),
    ]


def nwchem_case() -> Case:
    return Case("nwchem", ["nwchem-openmpi"], run_nwchem, traffic=("atomic",))


def run_osu(program: Path, launcher: Launcher) -> Result:
    """Each kind of window once, and each way to synchronize once."""
    ways = [("create", "pscw"), ("allocate", "fence")]
    if "bibw" not in program.name:
        ways += [("dynamic", "lock"), ("create", "flush"), ("allocate", "flush_local")]
        ways += [("dynamic", "lock_all")]
    outputs = ["", ""]
    for window, synchronization in ways:
        command = [str(program), "-w", window, "-s", synchronization, "-i", "2", "-x", "1"]
        latest = launcher.run(command)
        verdicts.check_osu(latest[0])
        outputs = [before + now for before, now in zip(outputs, latest, strict=True)]
    return outputs, f"{len(ways)} runs"


def osu_cases(folder: Path) -> list[Case]:
    names = "put_latency put_bw put_bibw get_latency get_bw acc_latency get_acc_latency"
    return [
        Case(f"osu-{name}", [], partial(run_osu, folder / f"osu_{name}"))
        for name in [*names.split(), "fop_latency", "cas_latency"]
    ]


def run_mpi4py(tests: Path, selection: Sequence[str], launcher: Launcher) -> Result:
    command = [DEBIAN_PYTHON, str(MPI4PY_RANK), str(tests / "runtests.py")]
    command += ["--verbose", "--no-builddir", *selection]
    if launcher.needs_osc_pt2pt:
        command += ["--thread-level", "serialized"]
    outputs = launcher.run(command)
    return outputs, verdicts.check_unittest(outputs)


def run_mpi4py_spawn(tests: Path, selection: Sequence[str], launcher: Launcher) -> Result:
    """These tests crash Open MPI 5.0.7's daemons, so first try the installed ones over btl/tcp."""
    if open_mpi_major() >= 5:
        try:
            control = run_mpi4py(tests, selection, replace(launcher, btl="tcp"))
        except LostDaemon as error:
            raise OpenMpiFault(f"over btl/tcp, without the plugin, {error}") from error
        if launcher.btl == "tcp":
            return control
    return run_mpi4py(tests, selection, launcher)


def mpi4py_cases(tests: Path) -> list[Case]:
    """All of mpi4py's tests, in groups, so that a crash or a hang in one hides no other."""
    groups = {
        "p2p": "test_p2p",
        "collectives": "test_cco",
        "one-sided": "test_rma|test_win",
        "io": "test_io|test_file",
        "connect": "test_dynproc",
        "spawn": "test_spawn",
    }
    selections = {name: ["-i", modules] for name, modules in groups.items()}
    selections["rest"] = ["-e", "|".join(groups.values())]
    return [
        Case(
            f"mpi4py-{name}",
            ["python3-mpi4py", "python3-numpy"],
            partial(run_mpi4py_spawn if name == "spawn" else run_mpi4py, tests, selection),
            seconds=600,
            traffic=("put", "get", "atomic") if name == "one-sided" else (),
        )
        for name, selection in selections.items()
    ]
