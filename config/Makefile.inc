# SPDX-License-Identifier: BSD-3-Clause
# Installing, and the Debian package.

EXTRA_DIST += config/build-deb config/debian/control config/debian/rules

# Open MPI loads the shared object itself, and has no use for libtool's archive or its advice.
install-componentLTLIBRARIES: $(component_LTLIBRARIES)
	@$(MKDIR_P) "$(DESTDIR)$(componentdir)" && test -w "$(DESTDIR)$(componentdir)" || { \
	    echo "Cannot write to $(DESTDIR)$(componentdir): run this as root, or run" \
	        '"make install-user".' >&2; exit 1; }
	$(INSTALL_DATA) mca/.libs/mca_btl_fabric.so "$(DESTDIR)$(componentdir)"
	test -z "$(linkdir)" || { $(MKDIR_P) "$(DESTDIR)$(linkdir)" && \
	    ln -sf "$(componentdir)/mca_btl_fabric.so" "$(DESTDIR)$(linkdir)"; }

uninstall-componentLTLIBRARIES:
	test -z "$(linkdir)" || rm -f "$(DESTDIR)$(linkdir)/mca_btl_fabric.so"
	rm -f "$(DESTDIR)$(componentdir)/mca_btl_fabric.so"

# libtool would split a folder's name at a space.
install-binPROGRAMS: $(bin_PROGRAMS)
	@$(MKDIR_P) "$(DESTDIR)$(bindir)"
	$(INSTALL_PROGRAM) $(bin_PROGRAMS) "$(DESTDIR)$(bindir)"

# Open MPI searches this folder after its own.
USER_FOLDERS = componentdir="$${HOME:?}/.openmpi/components" bindir="$$HOME/.local/bin" \
    mandir="$$HOME/.local/share/man" linkdir=

# Only the parameter's long name outranks PMIx's setting; see fab_pmix_path.m4.
USER_PARAMS = $(DESTDIR)$$HOME/.openmpi/mca-params.conf
USER_PATH = opal_mca_base_component_path = SYSTEM_DEFAULT:USER_DEFAULT

install-user:
	@$(MAKE) $(AM_MAKEFLAGS) install $(USER_FOLDERS)
	@test -z "$(pmix_componentdir)" || grep -qs '^ *opal_mca_base_component_path' "$(USER_PARAMS)" || { \
	    echo "Adding to $(USER_PARAMS): $(USER_PATH)"; \
	    test -z "$$(tail -c 1 "$(USER_PARAMS)" 2>/dev/null)" || echo >>"$(USER_PARAMS)"; \
	    echo '$(USER_PATH)' >>"$(USER_PARAMS)"; }

uninstall-user:
	@$(MAKE) $(AM_MAKEFLAGS) uninstall $(USER_FOLDERS)
	@if grep -qsx '$(USER_PATH)' "$(USER_PARAMS)"; then \
	    sed -i --follow-symlinks '/^$(USER_PATH)$$/d' "$(USER_PARAMS)" && \
	    { test -s "$(USER_PARAMS)" || rm "$(USER_PARAMS)"; }; fi

deb:
	@rm -rf deb-build && mkdir deb-build
	@$(MAKE) $(AM_MAKEFLAGS) distdir distdir=deb-build/$(distdir)
	@$(srcdir)/config/build-deb deb-build/$(distdir) $(PACKAGE_VERSION)
	@rm -rf deb-build

CLEANFILES += openmpi-btl-fabric*.deb

.PHONY: install-user uninstall-user deb
