# SPDX-License-Identifier: BSD-3-Clause
# Installing.

EXTRA_DIST += config/choose-doctor config/install-command

# In a folder that several Open MPIs search, the chooser stands for the plugin, and finds this
# build here: see mca/chooser.c. Both recipes take the shell variable "folder".
BUILD_FOLDER = btl-fabric/$(OMPI_SERIES)$(OMPI_PREFIX)
OTHER_COMPONENTS = mca_osc_fabric.so mca_coll_fabric.so
ADD_CHOOSER = $(INSTALL_DATA) mca/.libs/libchooser.so "$$folder/mca_btl_fabric.so" && \
    $(INSTALL_DATA) $(OTHER_COMPONENTS:%=mca/.libs/%) "$$folder"
REMOVE_BUILD = test ! -d "$$folder" || (cd "$$folder" && \
    rm -f "$(BUILD_FOLDER)/mca_btl_fabric.so" $(OTHER_COMPONENTS:%="$(BUILD_FOLDER)/%") \
        "$(BUILD_FOLDER)/btl-fabric-doctor" && \
    { test ! -d "$(BUILD_FOLDER)" || $(PRUNE) "$(BUILD_FOLDER)"; } && \
    { test -d btl-fabric || rm -f mca_btl_fabric.so $(OTHER_COMPONENTS); })
PRUNE = rmdir --parents --ignore-fail-on-non-empty

# Open MPI loads the shared object itself, and has no use for libtool's archive or its advice.
install-componentLTLIBRARIES: $(component_LTLIBRARIES) mca/libchooser.la
	@$(MKDIR_P) "$(DESTDIR)$(componentdir)" && test -w "$(DESTDIR)$(componentdir)" || { \
	    echo "Cannot write to $(DESTDIR)$(componentdir): run this as root, or run" \
	        '"make install-user".' >&2; exit 1; }
	$(INSTALL_DATA) mca/.libs/mca_btl_fabric.so $(OTHER_COMPONENTS:%=mca/.libs/%) \
	    "$(DESTDIR)$(componentdir)"
	@test -z "$(linkdir)" || { folder="$(DESTDIR)$(linkdir)" && \
	    echo "Linking to it from $$folder" && $(MKDIR_P) "$$folder/$(BUILD_FOLDER)" && \
	    ln -sf "$(componentdir)/mca_btl_fabric.so" "$$folder/$(BUILD_FOLDER)" && $(ADD_CHOOSER); }

uninstall-componentLTLIBRARIES:
	@test -z "$(linkdir)" || { folder="$(DESTDIR)$(linkdir)" && { $(REMOVE_BUILD); }; }
	rm -f "$(DESTDIR)$(componentdir)/mca_btl_fabric.so" \
	    $(OTHER_COMPONENTS:%="$(DESTDIR)$(componentdir)/%")

# These take the shell variables "file", "name" and "value". A setting that is there already stays.
ADD_SETTING = { grep -qs "^ *$$name" "$$file" || { \
    echo "Adding to $$file: $$name = $$value"; $(MKDIR_P) "$${file%/*}"; \
    test -z "$$(tail -c 1 "$$file" 2>/dev/null)" || echo >>"$$file"; \
    echo "$$name = $$value" >>"$$file"; }; }
REMOVE_SETTING = if grep -qsx "$$name = $$value" "$$file"; then \
    sed -i --follow-symlinks "/^$$name = $$value\$$/d" "$$file" && \
    { test -s "$$file" || rm "$$file"; }; fi

# In every process, PMIx would warn of each file in its folder that is not its own. Any list of
# exceptions stops that, and one that names none of its frameworks hides nothing else.
QUIET_PMIX = file="$(DESTDIR)$(pmix_sysconfdir)/pmix-mca-params-override.conf" \
    name=pmix_mca_base_component_show_load_errors value=^fabric

install-data-local:
	@test -z "$(linkdir)" || { $(QUIET_PMIX) && $(ADD_SETTING); }

uninstall-hook:
	@test -z "$(linkdir)" || test -d "$(DESTDIR)$(linkdir)/btl-fabric" || \
	    { $(QUIET_PMIX) && $(REMOVE_SETTING); }

# libtool would split a folder's name at a space.
install-binPROGRAMS: $(bin_PROGRAMS)
	@$(MKDIR_P) "$(DESTDIR)$(bindir)"
	$(INSTALL_PROGRAM) $(bin_PROGRAMS) "$(DESTDIR)$(bindir)"

# Whoever stages an install is making a package, and has other things to do next.
NEXT_STEPS = test -n "$(DESTDIR)" || printf '%s\n' "" \
    "btl/fabric is installed for Open MPI $(OMPI_SERIES) in $(OMPI_PREFIX). Next:" \
    "  check this host:  $$doctor" \
    "  run a program:    mpirun --host A,B --mca btl_fabric_report 1 ./app" \
    "  take it back:     make -C $(abs_builddir) $$undo"

install: install-am
	@doctor="$(bindir)/btl-fabric-doctor" undo=uninstall; $(NEXT_STEPS)

# Every Open MPI searches this folder, after its own.
USER_COMPONENTS = $${HOME:?}/.openmpi/components
USER_FOLDERS = componentdir="$(USER_COMPONENTS)/$(BUILD_FOLDER)" \
    bindir="$(USER_COMPONENTS)/$(BUILD_FOLDER)" mandir="$$HOME/.local/share/man" linkdir=
USER_DOCTOR = $(DESTDIR)$$HOME/.local/bin/btl-fabric-doctor

# Only the parameter's long name outranks PMIx's setting; see fab_pmix_path.m4.
USER_PATH = file="$(DESTDIR)$$HOME/.openmpi/mca-params.conf" name=opal_mca_base_component_path \
    value=SYSTEM_DEFAULT:USER_DEFAULT

install-user:
	@$(MAKE) $(AM_MAKEFLAGS) install-am $(USER_FOLDERS)
	folder="$(DESTDIR)$(USER_COMPONENTS)" && $(ADD_CHOOSER)
	$(INSTALL_SCRIPT) -D $(srcdir)/config/choose-doctor "$(USER_DOCTOR)"
	@test -z "$(pmix_componentdir)" || { $(USER_PATH) && $(ADD_SETTING); }
	@doctor="$(USER_DOCTOR)" undo=uninstall-user; $(NEXT_STEPS)

uninstall-user:
	@folder="$(DESTDIR)$(USER_COMPONENTS)" && { $(REMOVE_BUILD); } && \
	    { test -d "$$folder/btl-fabric" || $(MAKE) $(AM_MAKEFLAGS) uninstall-user-shared; }

# What the builds share goes with the last of them.
uninstall-user-shared:
	@$(MAKE) $(AM_MAKEFLAGS) uninstall-man $(USER_FOLDERS)
	rm -f "$(USER_DOCTOR)"
	@$(USER_PATH) && $(REMOVE_SETTING)
	@cd "$(DESTDIR)$$HOME" && for folder in .openmpi/components .local/bin \
	    .local/share/man/man1 .local/share/man/man7; do $(PRUNE) $$folder 2>/dev/null || :; done

.PHONY: install-user uninstall-user uninstall-user-shared
