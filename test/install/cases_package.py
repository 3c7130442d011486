# SPDX-License-Identifier: BSD-3-Clause
"""A clone, the release archive, and the Debian and RPM packages, each built outside the sources."""

import os
import re
import shutil
from pathlib import Path

import sandbox
from sandbox import AS_NOBODY, BUILD, OMPI_INFO, SOURCE, case, expect, expect_in, run, scratch

JOBS = f"--jobs={sandbox.CORES}"


def hide_autotools():
    tools = scratch()
    for tool in ("autoconf", "autom4te", "autoreconf", "libtoolize", "m4", "automake", "aclocal"):
        sandbox.write_script(tools / tool, "exit 127")
    os.environ["PATH"] = f"{tools}:{os.environ['PATH']}"


def configured_release():
    hide_autotools()
    release = scratch() / "release"
    run("make", "-C", BUILD, "distdir", f"distdir={release}")
    run("./configure", cwd=release)
    return release


def command_in(document, lead):
    """The command that follows these words in the manual."""
    text = " ".join((SOURCE / document).read_text().split())
    found = re.search(rf"{re.escape(lead)} `([^`]+)`", text)
    expect(found, f'{document} has no command after "{lead}"')
    return found[1]


def follow_the_readme(*commands):
    """As a user without root, who then does as the last lines say."""
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        sandbox.skip("becoming another user needs root")
    home = Path.home()
    os.chown(home, 65534, 65534)
    result = run(*AS_NOBODY, "sh", "-ec", "\n".join(commands), cwd=home, TMPDIR=home)
    output = result.stdout + result.stderr
    expect(len(output.splitlines()) <= 12, f"this is not quiet:\n{output}")
    expect_in(output, r"Building +\d+ s\n", "mpirun --host A,B")

    os.chdir(scratch())
    expect(sandbox.lists_fabric(), "ompi_info does not list the plugin")
    sandbox.expect_job_over_fabric()
    doctor, undo = re.findall("(?:check this host|take it back): +(.*)", output)
    expect_in(run(doctor).stdout, rf"loads\s+{home}/")
    (source,) = home.glob("btl-fabric*")
    for command in undo, command_in("docs/site.md", "remove their own with"):
        run(*AS_NOBODY, "./bootstrap", "install", cwd=source, TMPDIR=home)
        run(*AS_NOBODY, "sh", "-ec", command, cwd=source, TMPDIR=home)
        expect(not sandbox.lists_fabric(), f"ompi_info still lists the plugin after {command}")
    expect(not (home / ".openmpi").exists(), "the plugin has left files behind")


@case(hosts=2, seconds=900)
def from_a_git_url():
    if not (shutil.which("git") and (SOURCE / ".git").exists()):
        sandbox.skip("this needs git, and sources that are a clone")
    origin = scratch() / "btl-fabric.git"
    run("git", "clone", "--bare", "--no-hardlinks", SOURCE, origin)
    run("chown", "-R", "65534:65534", origin.parent)
    follow_the_readme(f"git clone --quiet file://{origin}", "cd btl-fabric", "./bootstrap install")


@case(hosts=2, seconds=900)
def from_the_archive():
    archive = sandbox.release_archive()
    hide_autotools()
    follow_the_readme(f"tar xf {archive}", "cd btl-fabric-*", "./bootstrap install")


@case(seconds=900)
def distcheck():
    # The MPI tests have their own target, and take far longer than the rest of this.
    result = run("make", JOBS, "distcheck", "CHECK_TARGETS=check-unit", cwd=configured_release())
    expect_in(result.stdout, "archives ready for distribution")


@case(hosts=2, seconds=900)
def debian_package():
    if not (shutil.which("dh") and shutil.which("lintian")):
        sandbox.skip("this needs debhelper and lintian")
    hide_autotools()
    release = scratch() / "release"
    run("make", "-C", BUILD, "distdir", f"distdir={release}")
    run("sh", "-ec", command_in("docs/install.md", "| Debian |"), cwd=release)
    (package,) = release.glob("*.deb")
    run("lintian", "--fail-on", "error,warning", package)

    sandbox.shield(Path("/usr"), Path("/var/lib/dpkg"))
    dpkg = ("dpkg", "--no-triggers", "--log=/dev/null")
    run(*dpkg, "--install", package)
    expect(sandbox.lists_fabric(), "ompi_info does not list the plugin")
    sandbox.expect_job_over_fabric()
    run("/usr/bin/btl-fabric-doctor")
    run(*dpkg, "--purge", "openmpi-btl-fabric")
    expect(not sandbox.lists_fabric(), "ompi_info still lists the plugin")


def install_stand_in(version):
    top = scratch()
    fields = {"Name": "openmpi", "Epoch": 2, "Version": version, "Release": 1}
    fields |= {"Summary": "A stand-in", "License": "BSD-3-Clause"}
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    (top / "spec").write_text(f"{header}%description\nNo files.\n%files\n")
    run("rpmbuild", "-bb", f"--define=_topdir {top}", top / "spec")
    run("rpm", "--install", "--justdb", "--nodeps", *top.glob("RPMS/*/*.rpm"))


@case(hosts=2, seconds=900)
def rpm_package():
    """The system's packages are unknown to rpm here, so one stands in for them, as on RHEL."""
    if not (shutil.which("rpmbuild") and shutil.which("rpmlint")):
        sandbox.skip("this needs rpm and rpmlint")
    top, prefix = scratch(), OMPI_INFO.parents[1]
    macros = (f"--define=_topdir {top}", f"--define=ompi_prefix {prefix}")
    (Path.home() / ".rpmmacros").write_text(f"%_dbpath {scratch()}\n")
    install_stand_in(re.search(r"\d+\.\d+\.\d+", run(OMPI_INFO, "--version").stdout)[0])
    run("rpmbuild", "-ta", "--nodeps", *macros, sandbox.release_archive())
    (package,) = top.glob("RPMS/*/openmpi-btl-fabric-[0-9]*.rpm")
    # Without a dictionary it checks no spelling, and then has no use for that filter.
    lint = ("rpmlint", "--ignore-unused-rpmlintrc", "-r", SOURCE / "packaging/rpm/rpmlintrc")
    run(*lint, package, *top.glob("SRPMS/*"))
    major, minor = map(int, re.findall(r"\d+", run(OMPI_INFO, "--version").stdout)[:2])
    series = rf"openmpi >= 2:{major}\.{minor} with openmpi < 2:{major}\.{minor + 1}\)"
    expect_in(run("rpm", "--query", "--requires", "--package", package).stdout, series)

    sandbox.shield(Path("/usr"), prefix)
    unmet = run("rpm", "--install", "--test", package, status=None).stderr
    expect(not re.search(r"openmpi [<>]", unmet), f"the bounds on Open MPI are not met:\n{unmet}")
    run("rpm", "--install", "--nodeps", package)
    os.chdir(scratch())
    expect(sandbox.lists_fabric(), "ompi_info does not list the plugin")
    sandbox.expect_job_over_fabric()
    run(prefix / "bin/btl-fabric-doctor")
    run("rpm", "--erase", "openmpi-btl-fabric")
    expect(not sandbox.lists_fabric(), "ompi_info still lists the plugin")
