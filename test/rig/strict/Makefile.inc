# SPDX-License-Identifier: BSD-3-Clause
# The strict provider, for LD_PRELOAD, and its own tests. profile.h says how to set up a run.

check_LTLIBRARIES += test/rig/strict/libstrict.la
test_rig_strict_libstrict_la_SOURCES = \
    test/rig/strict/av.c test/rig/strict/calls.c test/rig/strict/cq.c test/rig/strict/domain.c \
    test/rig/strict/endpoint.c test/rig/strict/fabric.c test/rig/strict/info.c \
    test/rig/strict/mr.c test/rig/strict/objects.h test/rig/strict/operation.c \
    test/rig/strict/pin.c test/rig/strict/pin.h test/rig/strict/profile.c \
    test/rig/strict/profile.h test/rig/strict/real.c test/rig/strict/real.h \
    test/rig/strict/support.c test/rig/strict/support.h test/rig/strict/transfer.c \
    test/rig/strict/wire.c test/rig/strict/wire.h
# No sanitizer: the library is preloaded into programs that have no runtime for one.
test_rig_strict_libstrict_la_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARNING_CFLAGS) \
    $(LIBFABRIC_CFLAGS)
# Without -rpath, libtool makes no shared object of a library that is not installed.
test_rig_strict_libstrict_la_LDFLAGS = -avoid-version -rpath $(abs_builddir)/test/rig/strict
test_rig_strict_libstrict_la_LIBADD = $(LIBFABRIC_LIBS) -ldl

if HAVE_CMOCKA
check_PROGRAMS += test/rig/strict/test_strict
TESTS += test/rig/strict/test_strict
endif
test_rig_strict_test_strict_SOURCES = \
    test/rig/strict/tests/breaches.c test/rig/strict/tests/cases.h \
    test/rig/strict/tests/client.c test/rig/strict/tests/client.h \
    test/rig/strict/tests/lawful.c test/rig/strict/tests/main.c \
    test/unit/libfabric_suppressions.h
test_rig_strict_test_strict_CFLAGS = $(AM_CFLAGS) $(LIBFABRIC_CFLAGS) $(CMOCKA_CFLAGS)
test_rig_strict_test_strict_LDFLAGS = -no-install
# Linked ahead of libfabric, it takes the place that LD_PRELOAD gives it.
test_rig_strict_test_strict_LDADD = test/rig/strict/libstrict.la $(LIBFABRIC_LIBS) $(CMOCKA_LIBS)
