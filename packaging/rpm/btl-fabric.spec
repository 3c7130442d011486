# SPDX-License-Identifier: BSD-3-Clause
# rpmbuild -tb btl-fabric-VERSION.tar.gz
#
# The defaults are for the Open MPI of Fedora and RHEL. For another, name its package and its prefix:
#   --define 'ompi_package openmpi5-site' --define 'ompi_prefix /opt/openmpi/5.0'
%{!?ompi_package: %global ompi_package openmpi}
%{!?ompi_prefix: %global ompi_prefix %{_libdir}/openmpi}

# The plugin runs only in the series that it was built for. Open MPI may be absent while only the
# source package is made.
%global ompi_series %(%{ompi_prefix}/bin/ompi_info --version 2>/dev/null | \\\
    awk -F '[v.]' 'NR == 1 { series = $2 "." $3 } END { print series ? series : "0.0" }')
%global ompi_next %(echo %{ompi_series} | awk -F . '{ print $1 "." $2 + 1 }')
# RHEL's package has an epoch, and a bound without it could never be met.
%global ompi_epoch %(rpm --query --queryformat '%%{EPOCHNUM} ' %{ompi_package} 2>/dev/null | \\\
    awk 'END { print $1 + 0 }')

# Distributions differ in what they call Open MPI's libraries, and a plugin is no library.
%global __requires_exclude ^lib(mpi|open-pal)\\.so
%global __provides_exclude_from \\.so$

Name:           btl-fabric
Version:        0.1.0
Release:        1%{?dist}
Summary:        Open MPI transport over libfabric
License:        BSD-3-Clause
Group:          Development/Libraries
Source0:        %{name}-%{version}.tar.gz
ExcludeArch:    %{ix86} %{arm}

BuildRequires:  %{ompi_package}-devel
BuildRequires:  gcc
BuildRequires:  elfutils-devel
BuildRequires:  hwloc-devel >= 2.0
BuildRequires:  libfabric-devel >= 1.17
BuildRequires:  make
BuildRequires:  pkgconfig

%description
A byte transfer layer (BTL) that carries Open MPI's messages and one-sided
operations over libfabric's providers, such as shared memory, TCP and verbs.

%package -n %{ompi_package}-btl-fabric
Summary:        Open MPI transport over libfabric
Group:          Development/Libraries
Requires:       (%{ompi_package} >= %{ompi_epoch}:%{ompi_series} with %{ompi_package} < %{ompi_epoch}:%{ompi_next})
Requires:       libfabric >= 1.17

%description -n %{ompi_package}-btl-fabric
A byte transfer layer (BTL) that carries Open MPI's messages and one-sided
operations over libfabric's providers, such as shared memory, TCP and verbs.

The package also has btl-fabric-doctor, which checks a host's set-up and the
links between hosts.

%prep
%autosetup

%build
%configure --with-ompi=%{ompi_prefix} --bindir=%{ompi_prefix}/bin
%make_build

%install
%make_install
# Open MPI decides where its components go. Debug information is split off only from executables.
find %{buildroot} -type f -name '*.so' -exec chmod 755 {} +
find %{buildroot} -name '*.so' -printf '/%%P\n' -o -name '*.conf' -printf '%%%%config /%%P\n' >components

%check
# The test suite needs network namespaces, which a package build does not have.
OMPI_MCA_opal_mca_base_component_path=$PWD/mca/.libs:SYS_DEFAULT \
    %{ompi_prefix}/bin/ompi_info | grep 'MCA btl: fabric'

%files -n %{ompi_package}-btl-fabric -f components
%license LICENSE
%doc CHANGELOG.md README.md docs
%{ompi_prefix}/bin/btl-fabric-doctor
%{_mandir}/man1/*.1*
%{_mandir}/man7/*.7*

%changelog
* Wed Dec 30 2026 The btl-fabric authors - 0.1.0-1
- First package.
