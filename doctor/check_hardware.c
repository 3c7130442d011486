/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the kernel, and each NIC's model, driver and firmware, from sysfs. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "doctor/checks.h"

/* Adds nothing if the device lacks the attribute, or cannot report it while it is down. */
static void add_attribute(struct fab_text *text, const char *folder, const char *name,
                          const char *label)
{
    struct fab_text path;
    char line[128];
    FILE *file;

    fab_text_set(&path, "%s/%s", folder, name);
    file = fopen(path.chars, "re");
    if (file == NULL) {
        return;
    }
    if (fgets(line, sizeof(line), file) != NULL && line[0] != '\n') {
        fab_text_add(text, ", %s %.*s", label, (int) strcspn(line, "\n"), line);
    }
    fclose(file);
}

static void describe_device(struct fab_text *text, const char *folder)
{
    struct fab_text link;
    char driver[PATH_MAX];

    fab_text_set(text, "%s", basename(folder));
    fab_text_set(&link, "%s/device/driver", folder);
    if (realpath(link.chars, driver) != NULL) {
        fab_text_add(text, ", driver %s", basename(driver));
    }
    add_attribute(text, folder, "device/vendor", "vendor");
    add_attribute(text, folder, "device/device", "device");
    add_attribute(text, folder, "fw_ver", "firmware");
    add_attribute(text, folder, "ports/1/link_layer", "link");
    add_attribute(text, folder, "ports/1/state", "state");
    add_attribute(text, folder, "ports/1/rate", "rate");
    add_attribute(text, folder, "speed", "Mbit/s");
    add_attribute(text, folder, "mtu", "MTU");
}

void check_hardware(struct findings *findings)
{
    struct utsname system;
    glob_t devices;

    if (uname(&system) == 0) {
        found_ok(findings, "hardware", "%s %s on %s", system.sysname, system.release,
                 system.machine);
    }
    /*
     * A network interface must have a `device` entry, which leaves out bridges, tunnels and the
     * like. An RDMA device need not have one, because Soft-RoCE has none.
     */
    if (glob("/sys/class/{infiniband/*,cxi/*,net/*/device}", GLOB_BRACE, NULL, &devices) != 0) {
        return;
    }
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        char *folder = devices.gl_pathv[i];
        struct fab_text text;

        if (strcmp(basename(folder), "device") == 0) {
            *strrchr(folder, '/') = '\0';
        }
        describe_device(&text, folder);
        found_ok(findings, "hardware", "%s", text.chars);
    }
    globfree(&devices);
}
