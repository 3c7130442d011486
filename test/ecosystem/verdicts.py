# SPDX-License-Identifier: BSD-3-Clause
"""Judges what the outside suites print. Each check raises Failure or returns a short summary.

An exit status is not enough: HPCC and ScaLAPACK exit with 0 after failed checks, and mpirun can
exit with 0 after losing a daemon.
"""

import math
import re
from collections.abc import Sequence
from functools import partial

from job import Failure


def counts(pattern: str, text: str) -> list[int]:
    return [int(count) for count in re.findall(pattern, text, re.MULTILINE)]


def check_residuals(output: str) -> str:
    """Check the closing lines that HPL, PTRANS and ScaLAPACK's testers have in common."""
    passed = counts(r"(\d+) tests completed and passed", output)
    failed = counts(r"(\d+) tests completed and failed", output)
    if any(failed) or "FAILED" in output:
        raise Failure("a residual check failed")
    if not passed or not all(passed) or len(failed) != len(passed):
        raise Failure("no verdict, or no test was run")
    return f"{sum(passed)} residual checks"


def check_hpcc(output: str) -> str:
    lines = output.splitlines()
    if "Success=1" not in lines:
        raise Failure("HPCC does not report Success=1")
    # HPCC itself lets one update in a hundred go missing.
    errors = counts(r"^MPIRandomAccess(?:_LCG)?_Errors=(\d+)$", output)
    if errors != [0, 0]:
        raise Failure(f"RandomAccess's two error counts are {errors}")
    return check_residuals(output)


def thermo_table(output: str) -> list[list[float]]:
    match = re.search(r"^ *Step [^\n]*\n(.+?)^Loop time", output, re.MULTILINE | re.DOTALL)
    if not match:
        raise Failure("LAMMPS did not finish its run")
    try:
        return [[float(value) for value in row.split()] for row in match[1].splitlines()]
    except ValueError as error:
        raise Failure(f"LAMMPS's table is damaged: {error}") from error


def check_lammps(output: str, reference: str) -> str:
    """Check a run against one of a single rank. Only the order of the sums may differ."""
    table, expected = thermo_table(output), thermo_table(reference)
    if list(map(len, table)) != list(map(len, expected)):
        raise Failure("LAMMPS's table has a different shape from a single rank's")
    for row, wanted in zip(table, expected, strict=True):
        if not all(map(partial(math.isclose, rel_tol=1e-8, abs_tol=1e-10), row, wanted)):
            raise Failure(f"got {row} where a single rank gets {wanted}")
    return f"{table[-1][0]:.0f} steps agree with a single rank"


def energies(output: str) -> list[float]:
    found = re.findall(r"^ *Total (?:SCF|CCSD) energy *[=:] *(-\d+\.\d+)", output, re.MULTILINE)
    if len(found) != 2:
        raise Failure("NWChem did not give both energies")
    return list(map(float, found))


def check_nwchem(output: str, reference: str) -> str:
    """Check a run against one over btl/tcp, to within the input's thresholds."""
    found, wanted = energies(output), energies(reference)
    if not all(map(partial(math.isclose, rel_tol=0, abs_tol=1e-8), found, wanted)):
        raise Failure(f"got the energies {found} where btl/tcp gets {wanted}")
    return f"the energies {found} agree with btl/tcp's"


def check_osu(output: str) -> None:
    if not re.search(r"^\d+ +\d+\.\d+$", output, re.MULTILINE):
        raise Failure("the program gave no figure")


def check_unittest(outputs: Sequence[str]) -> str:
    """Check that Python's unittest ran the same number of tests on every rank, and all passed."""
    totals = []
    for rank, output in enumerate(outputs):
        match = re.search(r"^Ran (\d+) tests? in \S+\n\n(.+)", output, re.MULTILINE)
        if not match:
            raise Failure(f"rank {rank} gave no verdict")
        if not match[2].startswith("OK"):
            names = re.findall(r"^(?:ERROR|FAIL): (\S+)", output, re.MULTILINE)
            raise Failure(f"rank {rank}: {match[2]}: {', '.join(dict.fromkeys(names))}")
        totals.append((int(match[1]), sum(counts(r"skipped=(\d+)", match[2]))))
    if len({ran for ran, _ in totals}) != 1:
        raise Failure("the ranks ran different numbers of tests")
    ran, skipped = totals[0]
    if skipped >= ran:
        raise Failure("no test was run")
    return f"{ran - skipped} tests, and {skipped} skipped"


def check_traffic(outputs: Sequence[str], kinds: Sequence[str]) -> str:
    """Check that every rank heard from the network through fabric, and that kinds were sent."""

    def messages(kind: str, output: str) -> int:
        return sum(counts(rf"btl/fabric: rank \d+ on \S+: network {kind}: (\d+) message", output))

    for rank, output in enumerate(outputs):
        if not messages("received", output):
            raise Failure(f"fabric reports no network traffic to rank {rank}")
    totals = {kind: messages(kind, "".join(outputs)) for kind in ("received", *kinds)}
    for kind, total in totals.items():
        if not total:
            raise Failure(f"fabric reports no network {kind}")
    return "network: " + ", ".join(f"{total} {kind}" for kind, total in totals.items())
