# SPDX-License-Identifier: BSD-3-Clause
# Recipes for each kind of package. All but Debian's are built by their own tools.

EXTRA_DIST += packaging/conda packaging/debian packaging/easybuild packaging/rpm packaging/spack

deb:
	@rm -rf deb-build && mkdir deb-build
	@$(MAKE) $(AM_MAKEFLAGS) distdir distdir=deb-build/$(distdir)
	@$(srcdir)/packaging/debian/build deb-build/$(distdir) $(PACKAGE_VERSION)
	@rm -rf deb-build

CLEANFILES += openmpi-btl-fabric*.deb

.PHONY: deb
