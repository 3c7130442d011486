# SPDX-License-Identifier: BSD-3-Clause
# btl-fabric-doctor, which drives the transport itself and uses MPI only to find its peers.

bin_PROGRAMS += doctor/btl-fabric-doctor
dist_man_MANS += man/btl-fabric-doctor.1

DOCTOR_DEFINES = -DDOCTOR_OMPI_INFO=\"$(OMPI_INFO)\"
LINT_CPPFLAGS += $(DOCTOR_DEFINES)

doctor_btl_fabric_doctor_SHORTNAME = doctor
doctor_btl_fabric_doctor_CPPFLAGS = $(AM_CPPFLAGS) $(DOCTOR_DEFINES) $(LIBFABRIC_CFLAGS) \
    $(HWLOC_CFLAGS) $(MPI_CFLAGS)
# Otherwise a function of ours would stand in for one of libmpi's that has its name.
doctor_btl_fabric_doctor_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
doctor_btl_fabric_doctor_LDADD = btl_fabric/libtransport.la $(MPI_LIBS) -ldl -lm
doctor_btl_fabric_doctor_SOURCES = \
    doctor/board.c doctor/board.h \
    doctor/board_mpirun.c \
    doctor/board_srun.c \
    doctor/check_hardware.c \
    doctor/check_install.c \
    doctor/check_limits.c \
    doctor/check_locality.c \
    doctor/check_providers.c \
    doctor/checks.h \
    doctor/drawing.c doctor/drawing.h \
    doctor/examine.c doctor/examine.h \
    doctor/findings.c doctor/findings.h \
    doctor/heat_map.c doctor/heat_map.h \
    doctor/job.c doctor/job.h \
    doctor/launchers.c doctor/launchers.h \
    doctor/lines.h \
    doctor/link_tester.c doctor/link_tester.h \
    doctor/local_ranks.c doctor/local_ranks.h \
    doctor/main.c \
    doctor/nic.c doctor/nic.h \
    doctor/nic_trials.c doctor/nic_trials.h \
    doctor/ompi_info.c doctor/ompi_info.h \
    doctor/placement.c doctor/placement.h \
    doctor/print_job.c doctor/print_job.h \
    doctor/print_json.c \
    doctor/print_page.c \
    doctor/print_summary_json.c \
    doctor/print_text.c \
    doctor/report.c doctor/report.h \
    doctor/review.c doctor/review.h \
    doctor/sites.c doctor/sites.h \
    doctor/stacks.c doctor/stacks.h \
    doctor/summary.c doctor/summary.h \
    doctor/support.c doctor/support.h

if HAVE_DW
doctor_btl_fabric_doctor_SOURCES += doctor/lines.c
doctor_btl_fabric_doctor_CPPFLAGS += $(DW_CFLAGS)
doctor_btl_fabric_doctor_LDADD += $(DW_LIBS)
else
doctor_btl_fabric_doctor_SOURCES += doctor/no_lines.c
endif
