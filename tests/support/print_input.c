/* print_input lines|whole FILE [ENCODING]: prints the text as input.h hands it over. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support/input.h"
#include "support/numbers.h"

static bool print_lines(const char *path, const char *encoding, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, encoding, err);
    struct umt_text_line line;
    int status = -1;
    while (input && (status = umt_input_line(input, &line, err)) > 0)
        printf("%" PRIu64 " %zu %s\n", line.number, line.length, line.chars);
    umt_input_close(input);
    return status == 0;
}

static bool print_whole(const char *path, const char *encoding, struct umt_error *err)
{
    struct umt_text text = {0};
    bool ok = umt_input_whole(path, encoding, UMT_MIB, &text, err);
    if (ok)
        fputs(text.chars, stdout);
    umt_text_free(&text);
    return ok;
}

int main(int argc, char **argv)
{
    struct umt_error err = {"give lines or whole, and a file"};
    if (argc >= 3 && (strcmp(argv[1], "lines") ? print_whole : print_lines)(argv[2], argv[3], &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
