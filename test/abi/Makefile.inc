# SPDX-License-Identifier: BSD-3-Clause
# Holds the declarations of mca/abi against Open MPI's own headers.

EXTRA_DIST += test/abi/check.py test/abi/real.h test/abi/missing-headers

check-abi:
if HAVE_OMPI_HEADERS
	@$(PYTHON) -B $(srcdir)/test/abi/check.py $(CC) $(AM_CPPFLAGS) $(ABI_CFLAGS) $(OPAL_CFLAGS)
else
	@echo "This Open MPI has no developer headers."; echo "0 passed, 0 failed, 1 skipped"
endif

.PHONY: check-abi
