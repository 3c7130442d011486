/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks that Open MPI finds, loads and may select the plugin, and checks its parameters. */
#include <rdma/fabric.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "doctor/ompi_info.h"

static const char rebuild[] =
    "Build btl/fabric with this Open MPI (configure --with-ompi=PREFIX), and install it again.";

static void check_versions(struct findings *findings, const struct install_info *info)
{
    struct fab_text version;
    struct fab_text summary;
    struct fab_text our_series;

    install_info_get(info, &version, "ompi:version:full:");
    fab_text_set(&summary, "btl/fabric %s, Open MPI %s, libfabric %u.%u", FAB_VERSION,
                 version.chars, FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
    fab_text_set(&our_series, "%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);

    if (strncmp(version.chars, our_series.chars, our_series.length) != 0) {
        found_fault(findings, SEVERITY_WARNING, "versions", rebuild,
                    "%s; this command was built for Open MPI %sx", summary.chars, our_series.chars);
    } else if (strcmp(our_series.chars, "4.1.") != 0 && strcmp(our_series.chars, "5.0.") != 0
               && strcmp(our_series.chars, "6.0.") != 0) {
        found_fault(
            findings, SEVERITY_WARNING, "versions",
            "Use Open MPI 4.1, 5.0 or 6.0, or run \"make check\" before relying on this one.",
            "%s; this series of Open MPI is untested", summary.chars);
    } else {
        found_ok(findings, "versions", "%s", summary.chars);
    }
}

/* Lists the plugin's files in the order that Open MPI meets them, and returns their number. */
static size_t find_copies(const struct install_info *info, struct fab_text *folders,
                          struct fab_text *copies)
{
    const char *home = getenv("HOME");
    struct fab_text path;
    char *rest = path.chars;
    size_t count = 0;

    install_info_get(info, &path, "mca:mca:base:param:mca_base_component_path:value:");
    for (const char *entry; (entry = strsep(&rest, ":")) != NULL;) {
        struct fab_text file;
        size_t listed = copies->length;

        if (strcmp(entry, "SYS_DEFAULT") == 0 || strcmp(entry, "SYSTEM_DEFAULT") == 0) {
            install_info_get(info, &file, "path:pkglibdir:");
        } else if (strcmp(entry, "USER_DEFAULT") == 0 || strcmp(entry, "USR_DEFAULT") == 0) {
            fab_text_set(&file, "%s/.openmpi/components", home != NULL ? home : "");
        } else {
            fab_text_set(&file, "%s", entry);
        }
        fab_text_add_once(folders, file.chars);
        fab_text_add(&file, "/mca_btl_fabric.so");
        if (access(file.chars, F_OK) == 0) {
            fab_text_add_once(copies, file.chars);
            count += copies->length > listed;
        }
    }
    return count;
}

static void check_plugin(struct findings *findings, const struct install_info *info)
{
    struct fab_text folders = {0};
    struct fab_text copies = {0};
    struct fab_text line;
    size_t count = find_copies(info, &folders, &copies);
    bool loaded = install_info_get(info, &line, "mca:btl:fabric:param:btl_fabric_provider:");

    if (loaded && count > 1) {
        found_fault(findings, SEVERITY_WARNING, "install",
                    "Remove all but one: \"make uninstall\" or \"make uninstall-user\".",
                    "Open MPI loads only the first of %s", copies.chars);
    } else if (loaded) {
        found_ok(findings, "install", "Open MPI loads %s", count > 0 ? copies.chars : "the plugin");
    } else if (count == 0) {
        found_fault(findings, SEVERITY_ERROR, "install",
                    "Run \"make install\" or \"make install-user\", or add the plugin's folder to "
                    "opal_mca_base_component_path.",
                    "there is no mca_btl_fabric.so in %s", folders.chars);
    } else {
        bool explained = install_info_search(info, "this plugin was built for", &line)
                         || install_info_search(info, "unable to open mca_btl_fabric", &line);

        found_fault(findings, SEVERITY_ERROR, "install", rebuild, "Open MPI does not load %s%s%s",
                    copies.chars, explained ? ": " : "", line.chars);
    }
}

/* A selection lists the only components to use or, if it starts with ^, those not to use. */
static bool selection_allows(struct fab_text selection, const char *component)
{
    bool excluding = selection.chars[0] == '^';
    char *rest = selection.chars + excluding;

    for (const char *name; (name = strsep(&rest, ",")) != NULL;) {
        if (strcmp(name, component) == 0) {
            return !excluding;
        }
    }
    return excluding || selection.length == 0;
}

static void check_selection(struct findings *findings, const struct install_info *info,
                            const char *framework, const char *component)
{
    struct fab_text selection;
    struct fab_text remedy;

    install_info_get(info, &selection, "mca:%s:base:param:%s:value:", framework, framework);
    if (!selection_allows(selection, component)) {
        fab_text_set(&remedy, "Run with --mca %s %s, or change the setting.", framework, component);
        found_fault(findings, SEVERITY_WARNING, "parameters", remedy.chars,
                    "%s is set to \"%s\", so jobs do not use fabric", framework, selection.chars);
    }
}

static void check_parameters(struct findings *findings, const struct install_info *info,
                             struct fab_settings *settings)
{
    struct fab_text changed = {0};

    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        const struct fab_parameter *parameter = &fab_parameters[i];
        struct fab_settings tried = *settings;
        struct fab_text value;
        struct fab_text error;

        install_info_get(info, &value,
                         "mca:btl:fabric:param:btl_fabric_%s:value:", parameter->name);
        if (!fab_settings_set(&tried, parameter->name, value.chars, &error)) {
            found_fault(findings, SEVERITY_ERROR, "parameters",
                        "Correct it on mpirun's command line, in the OMPI_MCA_ variable or in "
                        "mca-params.conf.",
                        "%s", error.chars);
        } else if (value.length > 0 && strcmp(value.chars, parameter->default_value) != 0) {
            *settings = tried;
            fab_text_add(&changed, "%sbtl_fabric_%s=%s", changed.length > 0 ? ", " : "",
                         parameter->name, value.chars);
        }
    }
    if (changed.length > 0) {
        found_ok(findings, "parameters", "%s", changed.chars);
    }
}

void check_install(struct findings *findings, struct fab_settings *settings)
{
    struct install_info info;

    fab_settings_init(settings);
    install_info_run(&info);
    if (info.succeeded) {
        check_versions(findings, &info);
        check_plugin(findings, &info);
        check_selection(findings, &info, "btl", "fabric");
        check_selection(findings, &info, "pml", "ob1");
        check_parameters(findings, &info, settings);
    } else {
        found_fault(findings, SEVERITY_ERROR, "install",
                    "Put Open MPI's bin folder on the PATH, and see what \"ompi_info --all\" says.",
                    "ompi_info is missing, or fails");
    }
    install_info_free(&info);
}
