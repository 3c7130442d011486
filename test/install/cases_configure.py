# SPDX-License-Identifier: BSD-3-Clause
"""What configure finds, and what it says when something is missing."""

import os
import re
import shutil

from sandbox import (
    MPICC,
    MPIRUN,
    OMPI_INFO,
    SOURCE,
    VERSION,
    case,
    expect,
    expect_in,
    run,
    scratch,
    write_script,
)


def configure(*options, status=1, **variables):
    # configure refuses a second build beside one in the source tree.
    source = scratch()
    for entry in SOURCE.iterdir():
        if entry.name != "config.status":
            (source / entry.name).symlink_to(entry)
    result = run(source / "configure", *options, status=status, cwd=scratch(), **variables)
    return result.stdout + result.stderr


def wrap_ompi(version=None):
    """A prefix whose programs hand over to the real ones, but may claim another version."""
    prefix = scratch()
    claim = f'[ "$1" != --showme:version ] || exec echo "mpicc: Open MPI {version} (Language: C)"'
    write_script(prefix / "bin/mpicc", f'{claim if version else ""}\nexec {MPICC} "$@"')
    write_script(prefix / "bin/mpirun", f'exec {MPIRUN} "$@"')
    write_script(prefix / "bin/ompi_info", f'exec {OMPI_INFO} "$@"')
    return prefix


def without_header(header):
    folder = scratch()
    (folder / header).parent.mkdir(parents=True, exist_ok=True)
    (folder / header).write_text("#error missing\n")
    return f"CPPFLAGS=-I{folder}"


@case()
def missing_open_mpi_names_its_package():
    expect_in(configure(f"--with-ompi={scratch()}"), "ompi_info was not found", "install openmpi")
    prefix = wrap_ompi()
    (prefix / "bin/mpicc").unlink()
    expect_in(configure(f"--with-ompi={prefix}"), "mpicc was not found", "libopenmpi-dev")


@case()
def missing_headers_name_their_package():
    for header, name, deb in (
        ("rdma/fabric.h", "libfabric", "libfabric-dev"),
        ("hwloc.h", "hwloc", "libhwloc-dev"),
    ):
        expect_in(configure(without_header(header)), f"apt-get install {deb}", f"--with-{name}=")


@case()
def wrong_options_are_named():
    expect_in(configure("--with-component-dir=here"), "--with-component-dir needs an absolute")
    expect_in(configure(f"--with-libfabric={scratch()}"), "--with-libfabric: there is no libfabric")
    expect_in(configure("--with-hwloc=/nowhere"), '--with-hwloc: "/nowhere" is not a folder')


@case()
def developer_headers_are_not_needed():
    """Nor is the option that once led to them, which is still accepted."""
    options = without_header("opal/mca/btl/btl.h"), f"--with-ompi-source={scratch()}"
    expect_in(configure(*options, status=0), r"developer headers \(only for tests\)... no")


@case()
def other_series_are_named():
    expect_in(configure(f"--with-ompi={wrap_ompi('4.0.7')}"), "Open MPI 4.0.7 is too old")
    expect_in(configure(f"--with-ompi={wrap_ompi('7.0.0')}"), "Open MPI 7.0.0 is not known")
    output = configure(f"--with-ompi={wrap_ompi('6.1.0')}", "--with-hwloc=/nowhere")
    expect_in(output, "WARNING: Open MPI 6.1.0 is untested")


@case()
def open_mpi_without_dlopen_is_refused():
    prefix = wrap_ompi()
    write_script(prefix / "bin/ompi_info", f'{OMPI_INFO} "$@" | sed s/dlopen:yes/dlopen:no/')
    expect_in(configure(f"--with-ompi={prefix}"), "--disable-dlopen, and can load no plugin")


@case()
def a_link_to_mpicc_is_enough():
    prefix, links, folder = wrap_ompi(), scratch(), scratch()
    (links / "mpicc").symlink_to(prefix / "bin/mpicc")
    path = f"{links}:{os.environ['PATH']}"
    output = configure(f"--with-component-dir={folder}", status=0, PATH=path)
    expect_in(output, rf"Open MPI: .*\({prefix}/bin/mpirun\)", f"plugin in: +{folder}")


@case()
def each_system_gets_its_own_command():
    def command(manager, *options):
        path = scratch()
        write_script(path / "id", "echo 1000")
        write_script(path / manager, "exit 1")
        packages = ("libhwloc-dev", "make")
        return run(SOURCE / "config/install-command", *options, *packages, PATH=path).stdout

    conda = scratch()
    (conda / "conda-meta").mkdir()
    expect_in(command("apt-get"), "^sudo apt-get install libhwloc-dev make\n")
    expect_in(command("dnf"), "^sudo dnf install hwloc-devel make\n")
    expect_in(command("dnf", "--prefix", conda), f"^conda install -p {conda} .* libhwloc make\n")


@case()
def bootstrap_names_what_is_missing():
    """On a system with dnf, where it installs nothing itself."""
    path = scratch()
    for tool in "realpath", "dirname", "tr", "sed", "id", "make", "cc", "as":
        (path / tool).symlink_to(shutil.which(tool))
    write_script(path / "dnf", "exit 1")
    errors = run(SOURCE / "bootstrap", "install", status=1, PATH=path).stderr
    expect_in(errors, "install them: dnf install .*pkgconf openmpi openmpi-devel")
    expect(" make" not in errors, f"make is there:\n{errors}")


@case()
def recipes_are_for_this_release():
    for pattern in "rpm/*.spec", "conda/recipe.yaml", "easybuild/*.eb", "spack/**/package.py":
        (recipe,) = SOURCE.glob(f"packaging/{pattern}")
        text = recipe.read_text().split("%changelog")[0] + recipe.name
        found = set(re.findall(r"(?i)(?:version\W+|btl-fabric-)(\d+\.\d+\.\d+)", text))
        expect(found == {VERSION}, f"{recipe} is for {found}, and this is {VERSION}")
