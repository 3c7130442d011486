# SPDX-License-Identifier: BSD-3-Clause
"""The conda recipe's packages, which make has built and installed, and the EasyBuild file."""

import os
import shutil
from pathlib import Path

import sandbox
from cases_conda import PYTHON_JOB, activate
from sandbox import AS_NOBODY, SOURCE, case, expect, expect_in, run

LMOD = Path("/usr/share/lmod/lmod")
# EasyBuild would download a config.guess, though the archive has one.
HOOKS = "def pre_fetch_hook(self, *_):\n    self.obtain_config_guess = lambda: None\n"


@case(hosts=2)
def conda_packages():
    path = os.environ["PATH"]
    os.chdir(sandbox.scratch())
    for series in "4.1", "5.0":
        conda = Path(os.environ["CONDA_PACKAGES"], series)
        activate(conda, path)
        mpirun = conda / "bin/mpirun"
        sandbox.expect_job_over_fabric(mpirun=mpirun, program=PYTHON_JOB)
        result = run(mpirun, "--host", "h1,h2", conda / "bin/btl-fabric-doctor", "--nic").stdout
        expect_in(result, rf"Open MPI {series}", rf"loads\s+{conda}/lib/openmpi/", "\nPASSED")


def write_toolchain(folder):
    """Modules with the names of gompi's, which lead to the system's compiler and libraries."""
    members = {"GCC": "13.3.0", "OpenMPI": "5.0.3", "libfabric": "1.21.0", "hwloc": "2.10.0"}
    for name, version in (members | {"gompi": "2024a"}).items():
        lines = ["#%Module", f"setenv EBROOT{name.upper()} /usr"]
        lines += [f"setenv EBVERSION{name.upper()} {version}"]
        if name == "gompi":
            lines += [f"module load {member}/{release}" for member, release in members.items()]
        (folder / name).mkdir(parents=True)
        (folder / name / version).write_text("\n".join(lines) + "\n")


@case(hosts=2, seconds=1800)
def easybuild_module():
    if not (shutil.which("eb") and LMOD.exists()):
        sandbox.skip("this needs EasyBuild 5 and Debian's lmod")
    home, archive = Path.home(), sandbox.release_archive()
    (easyconfig,) = SOURCE.glob("packaging/easybuild/*.eb")
    os.environ["PATH"] += f":{LMOD}/libexec"
    write_toolchain(home / "modules/all")
    (home / "hooks.py").write_text(HOOKS)
    run("chown", "-R", "65534:65534", home)
    options = (f"--prefix={home}", f"--sourcepath={archive.parent}", f"--tmpdir={home}")
    options += (f"--parallel={sandbox.CORES}", f"--hooks={home}/hooks.py")
    run(*AS_NOBODY, "eb", "--check-style", easyconfig, *options, cwd=home, TMPDIR=home)
    run(*AS_NOBODY, "eb", easyconfig, *options, cwd=home, TMPDIR=home)

    expect(not sandbox.lists_fabric(), "Open MPI has the plugin before its module is loaded")
    load = f". {LMOD}/init/bash && module use {home}/modules/all && module load btl-fabric"
    mpirun = home / "mpirun"
    sandbox.write_script(mpirun, f'exec bash -c \'{load} && exec mpirun "$@"\' - "$@"')
    sandbox.expect_job_over_fabric(mpirun=mpirun)
    expect_in(run("bash", "-c", f"{load} && btl-fabric-doctor").stdout, rf"loads\s+{home}/software")
