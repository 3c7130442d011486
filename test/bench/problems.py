# SPDX-License-Identifier: BSD-3-Clause
"""The inputs of whole_programs.py. Each is sized to a number of seconds."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from launch import CannotRun

ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "WM_PROJECT_DIR": "/usr/share/openfoam",
}
SCALAPACK = f"/usr/lib/{platform.machine()}-linux-gnu/scalapack/openmpi-tests/xdtrd"
# Debian's mpi4py is for this one, whichever runs the benchmark.
PYTHON = "/usr/bin/python3"
NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"


class Problem(Protocol):
    def prepare(self, folder: Path, seconds: float) -> list[str]:
        """Writes the input, and returns the command."""

    def read_result(self, folder: Path, output: str) -> list[float]:
        """Numbers that every transport has to agree on. None if the run has failed."""


def run_tool(folder: Path, *command: str) -> None:
    """As one process, which needs no network."""
    alone = {"OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1", "OMPI_MCA_ess_singleton_isolated": "1"}
    done = subprocess.run(
        ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command],
        cwd=folder,
        env={**os.environ, **ENVIRONMENT, **alone, "PWD": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise CannotRun(f"{' '.join(command)} failed: {(done.stdout + done.stderr)[-600:]}")


def last_numbers(pattern: str, text: str) -> list[float]:
    found = re.findall(pattern, text, re.MULTILINE)
    return [float(number) for number in re.findall(NUMBER, found[-1])] if found else []


@dataclass(frozen=True)
class Lammps:
    """A Lennard-Jones liquid, with four atoms in each of cells^3 cells."""

    cells: int
    steps_per_second: int

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        lines = [
            "units lj",
            "lattice fcc 0.8",
            f"region cell block 0 {self.cells} 0 {self.cells} 0 {self.cells}",
            "create_box 1 cell",
            "create_atoms 1 box",
            "mass 1 1.0",
            "velocity all create 1.6 4321 loop geom",
            "pair_style lj/cut 2.5",
            "pair_coeff 1 1 1.0 1.0",
            "neigh_modify every 10 delay 0 check no",
            "fix motion all nvt temp 1.0 1.0 0.5",
            "thermo_style custom step temp pe press",
            "thermo_modify format float %.12g",
            f"run {round(self.steps_per_second * seconds)}",
        ]
        (folder / "liquid.lmp").write_text("\n".join(lines) + "\n")
        return ["lmp", "-in", "liquid.lmp", "-log", "none", "-nocite"]

    def read_result(self, folder: Path, output: str) -> list[float]:
        return last_numbers(r"^(.*)\nLoop time of", output)


@dataclass(frozen=True)
class Gromacs:
    """A cube of water, with long-range forces by a distributed FFT."""

    nanometres: float
    cut_off: float
    steps_per_second: int
    # Of the FFT's grid, in nanometres.
    spacing: float = 0.12

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        includes = "".join(f'#include "oplsaa.ff/{name}.itp"\n' for name in ("forcefield", "spce"))
        (folder / "topol.top").write_text(f"{includes}[ system ]\nWater\n[ molecules ]\n")
        options = {
            "nsteps": round(self.steps_per_second * seconds),
            "dt": 0.001,
            "coulombtype": "PME",
            "rcoulomb": self.cut_off,
            "fourierspacing": self.spacing,
            "rvdw": self.cut_off,
            "nstlog": 0,
            "tcoupl": "v-rescale",
            "tc-grps": "System",
            "tau-t": 0.1,
            "ref-t": 300,
            "ld-seed": 1,
            "gen-vel": "yes",
            "gen-seed": 1,
        }
        (folder / "grompp.mdp").write_text("".join(f"{k} = {v}\n" for k, v in options.items()))
        box = ("-box", str(self.nanometres))
        run_tool(folder, "gmx", "solvate", "-cs", *box, "-o", "conf.gro", "-p", "topol.top")
        run_tool(folder, "gmx", "grompp")
        exactly = ("-reprod", "-notunepme", "-dlb", "no", "-nstlist", "10")
        return ["gmx_mpi", "mdrun", "-ntomp", "1", "-pin", "off", "-noconfout", *exactly]

    def read_result(self, folder: Path, output: str) -> list[float]:
        log = "".join(path.read_text() for path in folder.glob("md.log"))
        return last_numbers(r"^ +LJ \(SR\).*\n(.*)", log) if "Finished mdrun" in log else []


@dataclass(frozen=True)
class OpenFoam:
    """Flow in a square cavity of cells^2 cells, whose lid moves."""

    cells: int
    steps_per_second: float

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        step = 0.5 / self.cells
        corners = " ".join(
            f"({x} {y} {z})" for z in (0, 0.1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))
        )
        exact = "tolerance 1e-7; relTol 0;"
        pressure = f"solver PCG; preconditioner DIC; {exact}"
        files = {
            "system/blockMeshDict": f"""vertices ({corners});
                blocks (hex (0 1 2 3 4 5 6 7) ({self.cells} {self.cells} 1) simpleGrading (1 1 1));
                boundary (lid {{type wall; faces ((3 7 6 2));}}
                    walls {{type wall; faces ((0 4 7 3) (2 6 5 1) (1 5 4 0));}}
                    sides {{type empty; faces ((0 3 2 1) (4 5 6 7));}});""",
            "system/controlDict": f"""startFrom startTime; startTime 0; stopAt endTime;
                deltaT {step}; endTime {step * max(1, round(self.steps_per_second * seconds))};
                writeControl timeStep; writeInterval 1000000000; writePrecision 12;
                runTimeModifiable false;""",
            "system/decomposeParDict": """numberOfSubdomains 2; method simple;
                simpleCoeffs {n (2 1 1); delta 0.001;}""",
            "system/fvSchemes": """ddtSchemes {default Euler;} gradSchemes {default Gauss linear;}
                divSchemes {default Gauss linear;} interpolationSchemes {default linear;}
                laplacianSchemes {default Gauss linear orthogonal;}
                snGradSchemes {default orthogonal;}""",
            "system/fvSolution": f"""solvers {{p {{{pressure}}} pFinal {{{pressure}}}
                    U {{solver smoothSolver; smoother symGaussSeidel; {exact}}}}}
                PISO {{nCorrectors 2; pRefCell 0; pRefValue 0;}}""",
            "constant/transportProperties": "nu 0.0005;",
            "0/U": """dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0);
                boundaryField {lid {type fixedValue; value uniform (1 0 0);}
                    walls {type noSlip;} sides {type empty;}}""",
            "0/p": """dimensions [0 2 -2 0 0 0 0]; internalField uniform 0;
                boundaryField {"lid|walls" {type zeroGradient;} sides {type empty;}}""",
        }
        for name, text in files.items():
            path = folder / name
            kind = {"U": "volVectorField", "p": "volScalarField"}.get(path.name, "dictionary")
            head = f"FoamFile {{version 2.0; format ascii; class {kind}; object {path.name};}}"
            path.parent.mkdir(exist_ok=True)
            path.write_text(f"{head}\n{text}\n")
        run_tool(folder, "blockMesh")
        run_tool(folder, "decomposePar")
        return ["icoFoam", "-parallel"]

    def read_result(self, folder: Path, output: str) -> list[float]:
        return last_numbers(r"^Courant Number (.*)", output) if "\nEnd" in output else []


@dataclass(frozen=True)
class Hpcc:
    """All of HPCC's tests, whose sizes follow from the order of HPL's matrix."""

    order: int
    block: int
    # For each second, how often that system is solved.
    solves_per_second: float

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        solves = max(1, round(self.solves_per_second * seconds))
        # HPL takes at most 20 of each, and solves every combination.
        orders = min(solves, 20)
        blocks = min(round(solves / orders), 20)

        def listing(count: int, value: int) -> list[str]:
            return [str(count), " ".join([str(value)] * count)]

        lines = [
            *("", "", "HPL.out", "8"),
            *listing(orders, self.order),
            *listing(blocks, self.block),
            # One grid, of two rows, and the threshold for residuals.
            *("0", "1", "2", "1", "16.0"),
            # One value each for the panel's factorization, broadcast and look-ahead.
            *(line for value in (2, 4, 2, 1, 1, 1) for line in listing(1, value)),
            *("2", "64", "0", "0", "1", "8"),
            # No further sizes for PTRANS.
            *("", "0", "0", "0", "0"),
        ]
        (folder / "hpccinf.txt").write_text("".join(f"{line} #\n" for line in lines))
        return ["hpcc"]

    def read_result(self, folder: Path, output: str) -> list[float]:
        report = "".join(path.read_text() for path in folder.glob("hpccoutf.txt"))
        checks = re.findall(r"^(?:HPL_RnormI|MPIRandomAccess_Errors)=(.*)", report, re.MULTILINE)
        passed = "\nSuccess=1\n" in report and "FAILED" not in report
        return [float(check) for check in checks] if passed else []


@dataclass(frozen=True)
class Training:
    steps_per_second: float

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        script = Path(__file__).resolve().with_name("training.py")
        return [PYTHON, str(script), str(round(1 + self.steps_per_second * seconds))]

    def read_result(self, folder: Path, output: str) -> list[float]:
        return last_numbers(r"^loss (.*)", output)


@dataclass(frozen=True)
class Scalapack:
    """PDSYTRD, the first step of a symmetric eigenproblem, on two rows of eight ranks."""

    order: int
    runs_per_second: float

    def prepare(self, folder: Path, seconds: float) -> list[str]:
        runs = min(max(1, round(self.runs_per_second * seconds)), 20)
        orders = " ".join([str(self.order)] * runs)
        # After the orders come one block size, one grid, and the threshold for residuals.
        lines = ["''", "''", "'TRD.out'", 6, "'L'", runs, orders, 1, 32, 1, 2, 8, 10.0]
        (folder / "TRD.dat").write_text("".join(f"{line}\n" for line in lines))
        return [SCALAPACK]

    def read_result(self, folder: Path, output: str) -> list[float]:
        passed = last_numbers(r"^ *(\d+) tests completed and passed", output)
        return passed if "FAILED" not in output and any(passed) else []


# At a limit, communication takes a third of the time or more, over btl/tcp on the plain link.
PROBLEMS: dict[str, Problem] = {
    "lammps-usual": Lammps(cells=20, steps_per_second=125),
    "lammps-limit": Lammps(cells=4, steps_per_second=8500),
    "gromacs-usual": Gromacs(nanometres=4.5, cut_off=1.0, steps_per_second=165),
    "gromacs-limit": Gromacs(nanometres=1.9, cut_off=0.7, steps_per_second=3000),
    # A grid of 96^3, whose transposes are messages of 0.9 MB.
    "gromacs-transposes": Gromacs(nanometres=3, cut_off=0.7, steps_per_second=150, spacing=0.032),
    "openfoam-usual": OpenFoam(cells=200, steps_per_second=4),
    "openfoam-limit": OpenFoam(cells=32, steps_per_second=300),
    "hpcc-usual": Hpcc(order=2500, block=96, solves_per_second=0.25),
    "hpcc-limit": Hpcc(order=500, block=8, solves_per_second=33),
    # These two are for 16 ranks.
    "training": Training(steps_per_second=8),
    "scalapack": Scalapack(order=400, runs_per_second=0.3),
}
