/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints text and axes for the HTML page. */
#include "doctor/drawing.h"

#include <math.h>

#include "btl_fabric/util/text.h"

void print_tagged(FILE *file, const char *tag, const char *text)
{
    fprintf(file, "<%s>", tag);
    for (; *text != '\0'; text++) {
        fprintf(file, *text == '<' || *text == '>' || *text == '&' ? "&#%d;" : "%c", *text);
    }
    fprintf(file, "</%s>", tag);
}

void print_label(FILE *file, double x, double y, const char *class, const char *text)
{
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">%s</text>\n", x, y, class, text);
}

void open_drawing(FILE *file, const char *label, int height)
{
    fprintf(file, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, height,
            label);
}

double round_up(double least)
{
    double power = pow(10, floor(log10(least)));

    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void print_rank_ticks(FILE *file, size_t size, double span, double y, bool down_too)
{
    for (size_t rank = 0; rank < size;
         rank += (size_t) round_up(fmax((double) size / TICKS_MAX, 1))) {
        double at = PLOT * ((double) rank + 0.5) / span;
        struct fab_text label;

        fab_text_set(&label, "%zu", rank);
        print_label(file, LEFT + at, y + 16, "", label.chars);
        if (down_too) {
            print_label(file, LEFT - 8, TOP + at + 4, "y", label.chars);
        }
    }
}
