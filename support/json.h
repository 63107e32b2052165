/* json.h: write one JSON value to a stream.
 *
 *     struct umt_json json = {.out = stdout};
 *     umt_json_object(&json, NULL);
 *     umt_json_count(&json, "launches", 3);
 *     umt_json_end(&json);
 *
 * `key` is NULL at the top and inside an array. The caller checks the stream for errors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "support/linkage.h"

UMT_BEGIN_C

struct umt_json {
    FILE *out;
    unsigned depth;  /* at most 64 */
    uint64_t arrays; /* a bit for each open level, innermost lowest: it is an array */
    bool has_member; /* the innermost level needs a comma before its next member */
};

void umt_json_object(struct umt_json *json, const char *key);
void umt_json_array(struct umt_json *json, const char *key);
void umt_json_end(struct umt_json *json);

/* NULL becomes null, and a byte that is not UTF-8 becomes U+FFFD. */
void umt_json_string(struct umt_json *json, const char *key, const char *value);
void umt_json_count(struct umt_json *json, const char *key, uint64_t value);
void umt_json_integer(struct umt_json *json, const char *key, int64_t value);
/* Reads back to the same double. NaN and infinity become null. */
void umt_json_number(struct umt_json *json, const char *key, double value);
void umt_json_bool(struct umt_json *json, const char *key, bool value);

UMT_END_C
