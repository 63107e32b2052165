#include "support/decoder.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#define MARK_BYTES 3

bool umt_decoder_open(struct umt_decoder *decoder, const char *encoding, struct umt_error *err)
{
    *decoder = (struct umt_decoder){0};
    if (!encoding)
        return true;
    decoder->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder->converter == -1)
        return umt_fail(err,
                        "there is no encoding '%s'; give one that `iconv -l` lists, such as "
                        "UTF-16 or CP1252",
                        encoding);
    decoder->encoding = encoding;
    return true;
}

void umt_decoder_close(struct umt_decoder *decoder)
{
    if (decoder->encoding)
        iconv_close(decoder->converter);
    umt_text_free(&decoder->pending);
}

static bool convert(struct umt_decoder *decoder, const void *bytes, size_t count, bool last,
                    struct umt_text *text, struct umt_error *err)
{
    struct umt_text *pending = &decoder->pending;
    umt_text_append(pending, bytes, count);
    char *in = pending->chars;
    int cause;
    do {
        char converted[16384], *out = converted;
        size_t room = sizeof converted;
        bool done = iconv(decoder->converter, &in, &pending->length, &out, &room) != SIZE_MAX;
        cause = done ? 0 : errno;
        umt_text_append(text, converted, out - converted);
    } while (cause == E2BIG);
    memmove(pending->chars, in, pending->length);
    return !cause || (cause == EINVAL && !last) ||
           umt_fail(err, "it is not %s, or is cut short; check --encoding", decoder->encoding);
}

/* Files that were joined have a mark at each joint. */
static void drop_marks(struct umt_text *text, size_t start)
{
    char *end = text->chars + text->length, *from = text->chars + start;
    char *kept = from = memmem(from, end - from, UMT_BYTE_ORDER_MARK, MARK_BYTES);
    if (!from)
        return;
    while (from < end) {
        if (!strncmp(from, UMT_BYTE_ORDER_MARK, MARK_BYTES))
            from += MARK_BYTES;
        else
            *kept++ = *from++;
    }
    *kept = '\0';
    text->length = kept - text->chars;
}

static void unify_newlines(struct umt_decoder *decoder, struct umt_text *text, size_t start)
{
    if (!decoder->after_cr && !memchr(text->chars + start, '\r', text->length - start))
        return;
    size_t kept = start;
    for (size_t i = start; i < text->length; i++) {
        char byte = text->chars[i];
        if (byte != '\n' || !decoder->after_cr)
            text->chars[kept++] = byte == '\r' ? '\n' : byte;
        decoder->after_cr = byte == '\r';
    }
    text->length = kept;
    text->chars[kept] = '\0';
}

static bool tidy_text(struct umt_decoder *decoder, struct umt_text *text, size_t start)
{
    if (memchr(text->chars + start, '\0', text->length - start))
        return false;
    unify_newlines(decoder, text, start);
    drop_marks(text, start < MARK_BYTES ? 0 : start - (MARK_BYTES - 1));
    return true;
}

bool umt_decoder_feed(struct umt_decoder *decoder, const void *bytes, size_t count, bool last,
                      struct umt_text *text, struct umt_error *err)
{
    size_t start = text->length;
    if (!decoder->encoding)
        umt_text_append(text, bytes, count);
    else if (!convert(decoder, bytes, count, last, text, err))
        return false;
    return tidy_text(decoder, text, start) ||
           umt_fail(err, "it is not text, as it holds a NUL byte; for UTF-16 give --encoding "
                         "UTF-16, save a workbook as CSV, and unpack any archive but gzip");
}

bool umt_decode_utf8(const char *origin, const void *bytes, size_t count, struct umt_text *text,
                     struct umt_error *err)
{
    return umt_decoder_feed(&(struct umt_decoder){0}, bytes, count, true, text, NULL) ||
           umt_fail(err, "%s is not text; if it is compressed or in UTF-16, save it as UTF-8",
                    origin);
}
