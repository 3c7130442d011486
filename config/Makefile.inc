# SPDX-License-Identifier: BSD-3-Clause
# Installing, and the Debian package.

EXTRA_DIST += config/build-deb config/debian/control config/debian/rules

# Open MPI loads the shared object itself, and has no use for libtool's archive or its advice.
install-componentLTLIBRARIES: $(component_LTLIBRARIES)
	@$(MKDIR_P) "$(DESTDIR)$(componentdir)" && test -w "$(DESTDIR)$(componentdir)" || { \
	    echo "Cannot write to $(DESTDIR)$(componentdir): run this as root, or run" \
	        '"make install-user".' >&2; exit 1; }
	$(INSTALL_DATA) mca/.libs/mca_btl_fabric.so "$(DESTDIR)$(componentdir)"

uninstall-componentLTLIBRARIES:
	rm -f "$(DESTDIR)$(componentdir)/mca_btl_fabric.so"

# libtool would split a folder's name at a space.
install-binPROGRAMS: $(bin_PROGRAMS)
	@$(MKDIR_P) "$(DESTDIR)$(bindir)"
	$(INSTALL_PROGRAM) $(bin_PROGRAMS) "$(DESTDIR)$(bindir)"

# Open MPI searches this folder after its own.
USER_FOLDERS = componentdir="$${HOME:?}/.openmpi/components" bindir="$$HOME/.local/bin" \
    mandir="$$HOME/.local/share/man"

install-user uninstall-user:
	@$(MAKE) $(AM_MAKEFLAGS) $(@:-user=) $(USER_FOLDERS)

deb:
	@rm -rf deb-build && mkdir deb-build
	@$(MAKE) $(AM_MAKEFLAGS) distdir distdir=deb-build/$(distdir)
	@$(srcdir)/config/build-deb deb-build/$(distdir) $(PACKAGE_VERSION)
	@rm -rf deb-build

CLEANFILES += openmpi-btl-fabric*.deb

.PHONY: install-user uninstall-user deb
