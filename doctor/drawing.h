/* SPDX-License-Identifier: BSD-3-Clause */
/* What the page's charts and its heat map share. All are SVG. */
#ifndef DOCTOR_DRAWING_H
#define DOCTOR_DRAWING_H

#include <stdbool.h>
#include <stdio.h>

enum {
    WIDTH = 560, /* of each drawing, as are the next */
    LEFT = 76,
    TOP = 12,
    PLOT = 464,
    BELOW = 44,
    TICKS_MAX = 8,
};

/* Prints an element whose text may come from outside, and so is escaped. */
void print_tagged(FILE *file, const char *tag, const char *text);

/* The texts of these two are the doctor's own, and are not escaped. */
void open_drawing(FILE *file, const char *label, int height);
void print_label(FILE *file, double x, double y, const char *class, const char *text);

/* Numbers ranks beneath `y`, and with `down_too` on the left. The plot is `span` ranks wide. */
void print_rank_ticks(FILE *file, size_t size, double span, double y, bool down_too);

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
double round_up(double least);

#endif
