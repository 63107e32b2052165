#include "support/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "support/decoder.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"

#define CHUNK_BYTES (256 * 1024)
#define LONGEST_LINE UMT_GIB

struct umt_input {
    char *path;
    gzFile file;
    uint64_t file_bytes; /* 0 if unknown */
    struct umt_decoder decoder;
    bool ended;
    struct umt_text text; /* decoded; the bytes before `consumed` were handed out */
    size_t consumed;
    uint64_t lines;
    unsigned char chunk[CHUNK_BYTES];
};

struct umt_input *umt_input_open(const char *path, const char *encoding, struct umt_error *err)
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
    if (umt_decoder_open(&input->decoder, encoding, err))
        return input;
    umt_input_close(input);
    return NULL;
}

void umt_input_close(struct umt_input *input)
{
    if (!input)
        return;
    gzclose(input->file);
    umt_decoder_close(&input->decoder);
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

/* Decodes one more chunk onto the end of the text. */
static bool extend_text(struct umt_input *input, struct umt_error *err)
{
    size_t count;
    return read_chunk(input, &count, err) &&
           (umt_decoder_feed(&input->decoder, input->chunk, count, input->ended, &input->text,
                             err) ||
            (err && umt_fail(err, "%s: %s", input->path, err->message)));
}

static void drop_consumed(struct umt_input *input)
{
    struct umt_text *text = &input->text;
    text->length -= input->consumed;
    if (input->consumed)
        memmove(text->chars, text->chars + input->consumed, text->length + 1);
    input->consumed = 0;
}

int umt_input_line(struct umt_input *input, struct umt_text_line *line, struct umt_error *err)
{
    struct umt_text *text = &input->text;
    char *end = memchr(text->chars + input->consumed, '\n', text->length - input->consumed);
    while (!end && !input->ended) {
        drop_consumed(input);
        size_t searched = text->length - UMT_MIN(text->length, 2); /* those may go */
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

bool umt_input_whole(const char *path, const char *encoding, uint64_t limit, struct umt_text *text,
                     struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, encoding, err);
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
