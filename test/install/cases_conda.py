# SPDX-License-Identifier: BSD-3-Clause
"""This build inside conda-forge's Open MPI 5.0 and libfabric 2.6, which have other options."""

import os
import shutil
from pathlib import Path

import sandbox
from sandbox import BUILD, OMPI_INFO, PLUGIN, case, expect, expect_in, run

CONDA = Path(os.environ["CONDA_OMPI"])
MPIRUN = CONDA / "bin/mpirun"
DOCTOR = BUILD / "doctor/btl-fabric-doctor"


def activate():
    folder = Path.home() / ".openmpi/components"
    folder.mkdir(parents=True)
    shutil.copy(PLUGIN, folder)
    os.environ["PATH"] = f"{CONDA}/bin:{os.environ['PATH']}"
    # Makes our programs use conda's libmpi, as if they had been built there.
    os.environ["LD_LIBRARY_PATH"] = f"{CONDA}/lib"


def runs_in_the_same_series():
    activate()
    expect(sandbox.lists_fabric(CONDA / "bin/ompi_info"), "ompi_info does not list the plugin")
    version = run(MPIRUN, "--version").stdout.split()[3]
    for endpoint in "msg", "rdm":
        options = ("--mca", "pml", "ob1", "--mca", "btl_fabric_endpoint", endpoint)
        result = sandbox.expect_job_over_fabric(*options, mpirun=MPIRUN)
        expect_in(result.stdout, f"in Open MPI v{version}")
    report = run(MPIRUN, "--host", "h1,h2", DOCTOR).stdout
    expect_in(report, f"Open MPI {version}, libfabric 2.6", "Bandwidth")


def is_refused_by_another_series():
    activate()
    # conda-forge's settings hide why a component does not load.
    options = ("--mca", "btl", "fabric", "--mca", "mca_base_component_show_load_errors", "all")
    result = sandbox.start_job(*options, mpirun=MPIRUN, status=None)
    expect(result.returncode != 0 and "Signal:" not in result.stderr, result.stderr)
    expect_in(result.stderr, "built for Open MPI|unable to open mca_btl_fabric")
    expect_in(run(DOCTOR, status=1).stdout, "error +install +Open MPI does not load")


same_series = "Open MPI v5.0." in run(OMPI_INFO, "--version").stdout
only_case = case(hosts=2)(runs_in_the_same_series if same_series else is_refused_by_another_series)
