/* SPDX-License-Identifier: BSD-3-Clause */
/* Helpers for the charts and the heat map of the HTML page, which are all SVG. */
#ifndef DOCTOR_DRAWING_H
#define DOCTOR_DRAWING_H

#include <stdbool.h>
#include <stdio.h>

enum {
    WIDTH = 560, /* in SVG units, as are LEFT, TOP, PLOT and BELOW */
    LEFT = 76,
    TOP = 12,
    PLOT = 464,
    BELOW = 44,
    TICKS_MAX = 8,
};

/* Prints an element whose text may come from outside, and so is escaped. */
void print_tagged(FILE *file, const char *tag, const char *text);

/* These two functions do not escape their text, so it must be the doctor's own. */
void open_drawing(FILE *file, const char *label, int height);
void print_label(FILE *file, double x, double y, const char *class, const char *text);

/*
 * Prints rank numbers beneath `y`, and with `down_too` also down the left side. The plot is `span`
 * ranks wide.
 */
void print_rank_ticks(FILE *file, size_t size, double span, double y, bool down_too);

/* Rounds `least` up to 1, 2 or 5 times a power of ten. */
double round_up(double least);

#endif
