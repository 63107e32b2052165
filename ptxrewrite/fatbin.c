#include "ptxrewrite/fatbin.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "support/memory.h"
#include "support/size.h"

struct file_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
};

struct entry_header {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t padded_bytes;
    uint32_t packed_bytes, options_offset, code_version, architecture, name_offset, name_bytes;
    uint64_t flags, obfuscation_key, unpacked_bytes;
};

_Static_assert(sizeof(struct entry_header) == 64, "the layout that nvcc writes");

enum entry_flag {
    ZLIB = 0x1000,
    LZ4 = 0x2000,
    ZSTD = 0x8000,
    PACKED = ZLIB | LZ4 | ZSTD,
    FOR_ONE_CARD = 0x100000,   /* sm_90a */
    FOR_ONE_FAMILY = 0x200000, /* sm_100f */
};

#define DAMAGED "the fatbin is cut short or damaged; build the program again"

bool umt_fatbin_open(struct umt_fatbin *fatbin, const void *image, size_t size,
                     struct umt_error *err)
{
    struct file_header header;
    if (size < sizeof header)
        return umt_fail(err, DAMAGED);
    memcpy(&header, image, sizeof header);
    if (header.magic != UMT_FATBIN_MAGIC || header.version != 1)
        return umt_fail(err,
                        "the fatbin is of a version that umtune does not know; upgrade umtune");
    if (header.header_bytes < sizeof header || header.header_bytes > size ||
        header.entries_bytes > size - header.header_bytes)
        return umt_fail(err, DAMAGED);
    fatbin->rest = (const char *)image + header.header_bytes;
    fatbin->rest_bytes = header.entries_bytes;
    return true;
}

static bool read_entry_header(const struct umt_fatbin *fatbin, struct entry_header *header)
{
    if (fatbin->rest_bytes < sizeof *header)
        return false;
    memcpy(header, fatbin->rest, sizeof *header);
    return header->header_bytes >= sizeof *header && header->header_bytes <= fatbin->rest_bytes &&
           header->padded_bytes <= fatbin->rest_bytes - header->header_bytes &&
           (!(header->flags & PACKED) || header->packed_bytes <= header->padded_bytes);
}

/* The header points to the place and length of the text, which lie in its tail. */
static bool find_options(const char *start, const struct entry_header *header,
                         struct umt_fatbin_entry *entry)
{
    uint32_t place[2];
    if (header->kind != UMT_FATBIN_PTX || !header->options_offset)
        return true;
    if (header->options_offset + sizeof place > header->header_bytes)
        return false;
    memcpy(place, start + header->options_offset, sizeof place);
    if ((uint64_t)place[0] + place[1] > header->header_bytes)
        return false;
    entry->options = start + place[0];
    entry->options_bytes = place[1];
    return true;
}

int umt_fatbin_next(struct umt_fatbin *fatbin, struct umt_fatbin_entry *entry,
                    struct umt_error *err)
{
    struct entry_header header;
    if (!fatbin->rest_bytes)
        return 0;
    if (!read_entry_header(fatbin, &header)) {
        umt_error_set(err, DAMAGED);
        return -1;
    }
    bool packed = header.flags & PACKED;
    *entry = (struct umt_fatbin_entry){
        .kind = header.kind,
        .architecture = header.architecture,
        .flags = header.flags,
        .suffix = header.flags & FOR_ONE_CARD     ? 'a'
                  : header.flags & FOR_ONE_FAMILY ? 'f'
                                                  : 0,
        .stored = fatbin->rest + header.header_bytes,
        .stored_bytes = packed ? header.packed_bytes : header.padded_bytes,
        .unpacked_bytes = packed ? header.unpacked_bytes : header.padded_bytes,
    };
    if (!find_options(fatbin->rest, &header, entry)) {
        umt_error_set(err, DAMAGED);
        return -1;
    }
    fatbin->rest += header.header_bytes + header.padded_bytes;
    fatbin->rest_bytes -= header.header_bytes + header.padded_bytes;
    return 1;
}

bool umt_fatbin_entry_fits(const struct umt_fatbin_entry *entry, unsigned compute_capability)
{
    if (!compute_capability || entry->architecture == compute_capability)
        return true;
    if (entry->architecture > compute_capability || entry->flags & FOR_ONE_CARD)
        return false;
    if (entry->kind == UMT_FATBIN_CUBIN || entry->flags & FOR_ONE_FAMILY)
        return entry->architecture / 10 == compute_capability / 10;
    return true;
}

static bool decompress(const struct umt_fatbin_entry *entry, char *into)
{
    if (entry->flags & ZSTD)
        return ZSTD_decompress(into, entry->unpacked_bytes, entry->stored, entry->stored_bytes) ==
               entry->unpacked_bytes;
    return LZ4_decompress_safe(entry->stored, into, (int)entry->stored_bytes,
                               (int)entry->unpacked_bytes) == (int)entry->unpacked_bytes;
}

static bool can_unpack(const struct umt_fatbin_entry *entry, struct umt_error *err)
{
    if (entry->flags & ZLIB)
        return umt_fail(err, "the fatbin is packed in a way that umtune does not read; build with "
                             "nvcc --no-compress");
    if (UMT_MAX(entry->stored_bytes, entry->unpacked_bytes) > UMT_FATBIN_ENTRY_LIMIT)
        return umt_fail(err,
                        "an entry of the fatbin is larger than the limit of %s; split the "
                        "source file",
                        umt_size_label(UMT_FATBIN_ENTRY_LIMIT).text);
    return true;
}

const char *umt_fatbin_unpack(const struct umt_fatbin_entry *entry, char **to_free,
                              struct umt_error *err)
{
    *to_free = NULL;
    if (!(entry->flags & PACKED))
        return entry->stored;
    if (!can_unpack(entry, err))
        return NULL;
    *to_free = umt_realloc(NULL, entry->unpacked_bytes + 1, 1);
    if (decompress(entry, *to_free))
        return *to_free;
    umt_error_set(err, DAMAGED);
    return NULL;
}
