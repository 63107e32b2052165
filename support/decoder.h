/* decoder.h: turn a file's bytes into text, for every reader of the project.
 *
 * The bytes are UTF-8 unless the user names an encoding, which goes straight to iconv. Lines may
 * end in LF, CRLF or CR. The text has LF alone, no byte-order mark and no NUL. It needs only the C
 * library, as the preload library reads plans with it. A message does not name the file. */
#pragma once

#include <iconv.h>

#include "support/error.h"
#include "support/text.h"

#define UMT_BYTE_ORDER_MARK "\xef\xbb\xbf"

UMT_BEGIN_C

/* A zeroed one takes UTF-8. */
struct umt_decoder {
    const char *encoding;
    iconv_t converter;
    struct umt_text pending; /* the start of a character that the next bytes complete */
    bool after_cr;
};

/* `encoding` may be NULL, and must outlive the decoder. */
bool umt_decoder_open(struct umt_decoder *decoder, const char *encoding, struct umt_error *err);
/* Appends to `text`, of which it may also remove the last two bytes: a mark that was cut. */
bool umt_decoder_feed(struct umt_decoder *decoder, const void *bytes, size_t count, bool last,
                      struct umt_text *text, struct umt_error *err);
void umt_decoder_close(struct umt_decoder *decoder);

/* For umtune's own formats, which are UTF-8. The caller frees `text` in any case. */
bool umt_decode_utf8(const char *origin, const void *bytes, size_t count, struct umt_text *text,
                     struct umt_error *err);

UMT_END_C
