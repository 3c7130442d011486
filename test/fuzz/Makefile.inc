# SPDX-License-Identifier: BSD-3-Clause
# libFuzzer targets: make check-fuzz [FUZZ_SECONDS=N]. They need clang, whatever CC is.

FUZZ_CC = clang
FUZZ_SECONDS =
FUZZ_TARGETS = test/fuzz/frames.c test/fuzz/hello.c test/fuzz/packets.c test/fuzz/parameters.c \
    test/fuzz/record.c test/fuzz/report.c test/fuzz/windows.c
EXTRA_DIST += $(FUZZ_TARGETS) test/fuzz/fuzz.h test/fuzz/run
CLEANFILES += $(FUZZERS) test/fuzz/*.fuzzer.log $(FUZZ_OBJECTS) test/fuzz/wrapped.fuzz-o

FUZZERS = $(FUZZ_TARGETS:.c=.fuzzer)
FUZZ_COMPILE = $(FUZZ_CC) $(DEFS) -I$(abs_top_srcdir) -D_GNU_SOURCE -DFAB_ASSERTIONS -std=c11 -pthread \
    -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all \
    $(LIBFABRIC_CFLAGS) $(HWLOC_CFLAGS)

FUZZ_FILES = $(btl_fabric_libtransport_la_SOURCES) $(SIM_FILES)
FUZZ_OBJECTS = $(patsubst %.c,%.fuzz-o,$(filter %.c,$(FUZZ_FILES)))

# Only the transport's coverage guides the search.
btl_fabric/%.fuzz-o: FUZZ_COVERAGE = -fsanitize=fuzzer-no-link

$(FUZZ_OBJECTS): %.fuzz-o: %.c $(filter %.h,$(FUZZ_FILES))
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(FUZZ_COMPILE) $(FUZZ_COVERAGE) -c -o $@ $<

# The wraps are resolved here, or they would also catch libFuzzer's own calls.
test/fuzz/wrapped.fuzz-o: $(FUZZ_OBJECTS)
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_CC) -r $(SIM_WRAPS) -o $@ $(FUZZ_OBJECTS)

$(filter-out test/fuzz/report.fuzzer,$(FUZZERS)): %.fuzzer: %.c test/fuzz/fuzz.h test/fuzz/wrapped.fuzz-o
	$(AM_V_CCLD)$(FUZZ_COMPILE) -fsanitize=fuzzer -o $@ $< test/fuzz/wrapped.fuzz-o $(HWLOC_LIBS)

# This one needs no simulation, but a part of the doctor.
test/fuzz/report.fuzzer: test/fuzz/report.c btl_fabric/util/text.c \
    $(addprefix btl_fabric/diagnosis/,activity.c format.c losses.c verdict.c waits.c words.c) \
    $(addprefix doctor/,drawing.c heat_map.c print_job.c print_json.c print_page.c \
        print_summary_json.c findings.c sites.c stacks.c summary.c summary.h support.c) \
    $(filter %.h,$(FUZZ_FILES))
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(FUZZ_COMPILE) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(LIBFABRIC_LIBS) -lm

check-fuzz: $(FUZZERS)
	@$(srcdir)/test/fuzz/run "$(FUZZ_SECONDS)" $(FUZZERS)

.PHONY: check-fuzz
