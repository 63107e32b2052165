/* fatbin.h: the container in which nvcc packs one module's code for several cards.
 *
 * NVIDIA does not document the layout, so every length is checked, and whatever is not understood
 * is an error or an entry of another kind, never a guess. */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/numbers.h"

#define UMT_FATBIN_MAGIC 0xba55ed50
/* The most that one entry may unpack to. NCCL's largest has 127 MiB. */
#define UMT_FATBIN_ENTRY_LIMIT UMT_GIB

enum umt_fatbin_kind { UMT_FATBIN_PTX = 1, UMT_FATBIN_CUBIN = 2 };

struct umt_fatbin_entry {
    unsigned kind;         /* enum umt_fatbin_kind, or another, such as IR for the linker */
    unsigned architecture; /* 90 */
    char suffix;           /* 'a' as in sm_90a, 'f' as in sm_100f, or 0 */
    uint64_t flags;
    const char *options; /* of PTX: the assembler's */
    const char *stored;
    size_t options_bytes, stored_bytes, unpacked_bytes;
};

/* The entries that are yet to be read. */
struct umt_fatbin {
    const char *rest;
    size_t rest_bytes;
};

bool umt_fatbin_open(struct umt_fatbin *fatbin, const void *image, size_t size,
                     struct umt_error *err);
/* Returns 1 and fills *entry, 0 at the end, or -1 and fills *err. */
int umt_fatbin_next(struct umt_fatbin *fatbin, struct umt_fatbin_entry *entry,
                    struct umt_error *err);

/* Whether a card of this compute capability (0: some card) can run the entry. */
bool umt_fatbin_entry_fits(const struct umt_fatbin_entry *entry, unsigned compute_capability);

/* The entry's `unpacked_bytes`. They lie in the image, or in *to_free, which the caller frees in
 * any case. */
const char *umt_fatbin_unpack(const struct umt_fatbin_entry *entry, char **to_free,
                              struct umt_error *err);
