/* format.h: the bytes of a recording, as the writer and the reader share them.
 * docs/recording.md is the specification; the tables of format.c follow it. */
#pragma once

#include "recording/events.h"
#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"

/* A skippable zstd frame, so that `zstd -d` opens the file. The 16-bit format number follows. */
#define UMT_MAGIC "\x50\x2a\x4d\x18\x08\0\0\0UMTUNE"
#define UMT_MAGIC_BYTES (sizeof UMT_MAGIC - 1)
#define UMT_HEADER_BYTES (UMT_MAGIC_BYTES + 2)
#define UMT_FORMAT 2 /* 1 is the same without spans */

#define UMT_FRAME_TARGET_BYTES (64 * UMT_KIB)
#define UMT_FRAME_MAX_BYTES UMT_GIB
#define UMT_LIST_MAX_ITEMS (UINT64_C(1) << 24)
#define UMT_STRING_MAX_BYTES UMT_MIB
#define UMT_ADDRESS_LIMIT (UINT64_C(1) << 60)

/* Bytes yet to be decoded. Once `broken`, it yields zeros. */
struct umt_cursor {
    const char *at, *end;
    bool broken;
};

void umt_put_number(struct umt_text *out, uint64_t value);
uint64_t umt_take_number(struct umt_cursor *in);
/* A difference modulo 2^64, short when it is near zero on either side. */
void umt_put_difference(struct umt_text *out, uint64_t difference);
uint64_t umt_take_difference(struct umt_cursor *in);
/* A length, and that many bytes. */
void umt_put_section(struct umt_text *out, const struct umt_text *section);
struct umt_cursor umt_take_section(struct umt_cursor *in);

bool umt_event_type_known(uint64_t type);
/* An event's numbers and strings. Fields past the cursor's end are zero or "". */
void umt_put_fields(struct umt_text *out, const struct umt_event *event);
void umt_take_fields(struct umt_cursor *in, struct umt_event *event);

enum umt_list_type { UMT_LIST_PAGES, UMT_LIST_POINTED, UMT_LIST_ACCESSES };

/* Decoded items. Its memory serves one type of list, again and again. */
struct umt_list {
    void *items;
    size_t count, capacity;
};

void umt_put_list(struct umt_text *out, enum umt_list_type type, const void *items, size_t count);
void umt_take_list(struct umt_cursor *in, enum umt_list_type type, struct umt_list *list);

/* The encoded page lists that a later launch may name by number, from 1, in place of its own.
 * Writer and reader fill it alike. When it is full, it starts again from 1. */
struct umt_list_history {
    struct umt_text bytes;
    UMT_VEC(size_t) ends;
};

/* Returns the list's number. */
uint64_t umt_list_history_add(struct umt_list_history *history, const char *list, size_t length);
/* A broken cursor if there is no such list. */
struct umt_cursor umt_list_history_get(const struct umt_list_history *history, uint64_t number);
void umt_list_history_free(struct umt_list_history *history);
