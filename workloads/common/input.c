#include "workloads/common/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"

#define CHUNK_BYTES (256 * 1024) /* even, so that no UTF-16 unit straddles two chunks */
#define LONGEST_LINE UMT_GIB

enum encoding { UNDETECTED, UTF8, UTF16_LITTLE, UTF16_BIG };

struct umt_input {
    char *path;
    gzFile file;
    uint64_t file_bytes; /* 0 if unknown */
    enum encoding encoding;
    uint32_t high_surrogate; /* waits for its other half; 0 if there is none */
    bool after_cr, ended;
    struct umt_text text; /* decoded; the bytes before `consumed` were handed out */
    size_t consumed;
    uint64_t lines;
    unsigned char chunk[CHUNK_BYTES];
};

struct umt_input *umt_input_open(const char *path, struct umt_error *err)
{
    int descriptor = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    gzFile file = descriptor < 0 ? NULL : gzdopen(descriptor, "rb");
    if (!file) {
        umt_error_set(err, "%s: cannot read it: %s", path, strerror(errno));
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    gzbuffer(file, CHUNK_BYTES / 2);
    struct umt_input *input = umt_calloc(1, sizeof *input);
    input->path = umt_strdup(path);
    input->file = file;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        input->file_bytes = status.st_size;
    umt_text_append(&input->text, "", 0);
    return input;
}

void umt_input_close(struct umt_input *input)
{
    if (!input)
        return;
    gzclose(input->file);
    umt_text_free(&input->text);
    free(input->path);
    free(input);
}

double umt_input_share_read(const struct umt_input *input)
{
    return input->file_bytes ? (double)gzoffset(input->file) / (double)input->file_bytes : 0;
}

static bool read_chunk(struct umt_input *input, size_t *count, struct umt_error *err)
{
    int got = gzread(input->file, input->chunk, CHUNK_BYTES), cause = errno, code = Z_OK;
    gzerror(input->file, &code);
    if (code == Z_ERRNO)
        return umt_fail(err, "%s: cannot read it: %s", input->path, strerror(cause));
    if (code != Z_OK || got < 0)
        return umt_fail(err, "%s: the gzip stream is %s; fetch or compress the file again",
                        input->path, code == Z_BUF_ERROR ? "truncated" : "damaged");
    *count = got;
    input->ended = got < CHUNK_BYTES;
    return true;
}

/* Returns the length of the byte-order mark. Unmarked UTF-16 shows by its zero bytes. */
static size_t detect_encoding(struct umt_input *input, size_t count)
{
    const unsigned char *head = input->chunk;
    input->encoding = UTF8;
    if (count >= 3 && !memcmp(head, "\xef\xbb\xbf", 3))
        return 3;
    if (count >= 2 && (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2))) {
        input->encoding = head[0] == 0xff ? UTF16_LITTLE : UTF16_BIG;
        return 2;
    }
    if (count >= 4 && head[0] && !head[1] && head[2] && !head[3])
        input->encoding = UTF16_LITTLE;
    if (count >= 4 && !head[0] && head[1] && !head[2] && head[3])
        input->encoding = UTF16_BIG;
    return 0;
}

static void append_utf8(struct umt_text *text, uint32_t code)
{
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    unsigned char bytes[4];
    size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3f);
    bytes[0] = leads[length] | code;
    umt_text_append(text, bytes, length);
}

static bool append_utf16(struct umt_input *input, const unsigned char *bytes, size_t count)
{
    size_t high_byte = input->encoding == UTF16_LITTLE;
    for (size_t i = 0; i + 1 < count; i += 2) {
        uint32_t unit = bytes[i + high_byte] << 8 | bytes[i + 1 - high_byte];
        uint32_t high = input->high_surrogate;
        if ((high != 0) != ((unit & 0xfc00) == 0xdc00))
            return false;
        input->high_surrogate = (unit & 0xfc00) == 0xd800 ? unit : 0;
        if (high)
            append_utf8(&input->text, 0x10000 + ((high & 0x3ff) << 10) + (unit & 0x3ff));
        else if (!input->high_surrogate)
            append_utf8(&input->text, unit);
    }
    return count % 2 == 0 && !(input->ended && input->high_surrogate);
}

/* Turns CRLF and CR into LF, in the text from `start` on. */
static void unify_newlines(struct umt_input *input, size_t start)
{
    struct umt_text *text = &input->text;
    if (!input->after_cr && !memchr(text->chars + start, '\r', text->length - start))
        return;
    size_t kept = start;
    for (size_t i = start; i < text->length; i++) {
        char byte = text->chars[i];
        if (byte != '\n' || !input->after_cr)
            text->chars[kept++] = byte == '\r' ? '\n' : byte;
        input->after_cr = byte == '\r';
    }
    text->length = kept;
    text->chars[kept] = '\0';
}

/* Decodes one more chunk onto the end of the text. */
static bool extend_text(struct umt_input *input, struct umt_error *err)
{
    size_t count, start = input->text.length;
    if (!read_chunk(input, &count, err))
        return false;
    size_t mark = input->encoding == UNDETECTED ? detect_encoding(input, count) : 0;
    if (input->encoding == UTF8)
        umt_text_append(&input->text, input->chunk + mark, count - mark);
    else if (!append_utf16(input, input->chunk + mark, count - mark))
        return umt_fail(err, "%s: its UTF-16 is truncated or damaged; save it again as UTF-8",
                        input->path);
    if (memchr(input->text.chars + start, '\0', input->text.length - start))
        return umt_fail(err, "%s is not text, as it holds a NUL byte; give plain text or gzip",
                        input->path);
    unify_newlines(input, start);
    return true;
}

static void drop_consumed(struct umt_input *input)
{
    struct umt_text *text = &input->text;
    text->length -= input->consumed;
    if (input->consumed)
        memmove(text->chars, text->chars + input->consumed, text->length + 1);
    input->consumed = 0;
}

int umt_input_line(struct umt_input *input, struct umt_line *line, struct umt_error *err)
{
    struct umt_text *text = &input->text;
    char *end = memchr(text->chars + input->consumed, '\n', text->length - input->consumed);
    while (!end && !input->ended) {
        drop_consumed(input);
        size_t searched = text->length;
        if (searched > LONGEST_LINE) {
            umt_error_set(err, "%s: a line is longer than %s; is this the right file?", input->path,
                          umt_size_label(LONGEST_LINE).text);
            return -1;
        }
        if (!extend_text(input, err))
            return -1;
        end = memchr(text->chars + searched, '\n', text->length - searched);
    }
    if (input->consumed == text->length)
        return 0;
    line->chars = text->chars + input->consumed;
    line->length = end ? (size_t)(end - line->chars) : text->length - input->consumed;
    line->number = ++input->lines;
    line->chars[line->length] = '\0';
    input->consumed += line->length + (end != NULL);
    return 1;
}

bool umt_input_whole(const char *path, uint64_t limit, struct umt_text *text, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, err);
    if (!input)
        return false;
    bool ok = true;
    while (ok && !input->ended) {
        ok = extend_text(input, err);
        if (ok && input->text.length > limit)
            ok = umt_fail(err, "%s holds more than %s of text, the most that can be read", path,
                          umt_size_label(limit).text);
    }
    *text = input->text;
    input->text = (struct umt_text){0};
    umt_input_close(input);
    return ok;
}
