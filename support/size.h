/* size.h: sizes, durations, numbers and choices, as people type and read them. */
#pragma once

#include <stdint.h>

#include "support/error.h"

UMT_BEGIN_C

/* "4096", "512MiB", "1.5G". Every unit is a power of 1024, as in nvidia-smi, however spelt. */
bool umt_size_parse(const char *text, uint64_t *bytes, struct umt_error *err);
/* "90", "250ms", "5s", "10m", "2h". A bare number is seconds. */
bool umt_duration_parse(const char *text, double *seconds, struct umt_error *err);
/* The whole text must be one finite number, or one whole number that is not negative. */
bool umt_number_parse(const char *text, double *value, struct umt_error *err);
bool umt_count_parse(const char *text, uint64_t *value, struct umt_error *err);
/* One of `words`, such as "gpu|cpu", as its place among them, from 0. */
bool umt_choice_parse(const char *text, const char *words, int *place, struct umt_error *err);

/* Returned by value, for use within one expression: printf("%s", umt_size_label(n).text). */
struct umt_label {
    char text[32];
};

struct umt_label umt_size_label(uint64_t bytes);     /* "1.50 GiB" */
struct umt_label umt_duration_label(double seconds); /* "12.3 ms" */

UMT_END_C
