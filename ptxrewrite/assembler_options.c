#include "ptxrewrite/assembler_options.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "ptxrewrite/lexer.h"
#include "support/memory.h"
#include "support/numbers.h"

enum { MOST_REGISTERS = 255 };

/* Patterns of "name=value", without its dashes: the defaults, and what only names files and
 * targets, reports, or sets the assembler's effort. */
static const char *const harmless[] = {
    "O=3",
    "opt-level=3",
    "fmad=true",
    "arch=*",
    "gpu-name=*",
    "m=*",
    "m64",
    "machine=*",
    "o=*",
    "output-file=*",
    "*.ptx",
    "v",
    "verbose",
    "w",
    "W*",
    "*warn*",
    "suppress-*",
    "sp-*",
    "lineinfo",
    "generate-line-info",
    "split-compile*",
    "regAllocOptLevel=*",
    "maxrregcount=*",
};

static bool is_harmless(const char *option)
{
    for (size_t i = 0; i < UMT_COUNT(harmless); i++)
        if (fnmatch(harmless[i], option + strspn(option, "-"), 0) == 0)
            return true;
    return false;
}

/* Takes one word, and the next if that is its value. Gives "-name=value" for "-name value" and for
 * "-O3". NULL at the end. */
static char *next_option(const char **rest)
{
    const char *name = *rest + strspn(*rest, " ");
    int length = (int)strcspn(name, " ");
    const char *value = name + length + strspn(name + length, " ");
    int value_length = (int)strcspn(value, " ");
    bool is_input = value_length > 4 && strncmp(value + value_length - 4, ".ptx", 4) == 0;
    *rest = name + length;
    if (length == 3 && strncmp(name, "-O", 2) == 0)
        return umt_format("-O=%c", name[2]);
    if (*name != '-' || !value_length || *value == '-' || is_input || memchr(name, '=', length))
        return length ? umt_strndup(name, length) : NULL;
    *rest = value + value_length;
    return umt_format("%.*s=%.*s", length, name, value_length, value);
}

static void append_with_register_limit(struct umt_text *out, const char *ptx, size_t length,
                                       unsigned limit)
{
    const char *copied = ptx;
    struct umt_lexer lexer = umt_lexer_start(ptx, length);
    for (bool lacks_limit = false; limit;) {
        struct umt_token token = umt_lexer_next(&lexer);
        if (token.kind == UMT_TOKEN_END || token.kind == UMT_TOKEN_INVALID)
            break;
        if (lacks_limit && umt_token_is(&token, "{")) {
            umt_text_append(out, copied, (size_t)(token.text - copied));
            umt_text_printf(out, " .maxnreg %u ", limit);
            copied = token.text;
        }
        if (umt_token_among(&token, ".entry .maxntid .reqntid .maxnreg { ;"))
            lacks_limit = umt_token_is(&token, ".entry");
    }
    umt_text_append(out, copied, (size_t)(ptx + length - copied));
}

void umt_ptx_source_set(struct umt_ptx_source *source, const char *ptx, size_t length,
                        const char *options, size_t options_length)
{
    static const char limit_name[] = "-maxrregcount=";
    unsigned long limit = 0;
    char *line = umt_strndup(options_length ? options : "", options_length);
    const char *rest = line;
    for (char *option; (option = next_option(&rest)); free(option)) {
        const char *found = strstr(option, limit_name);
        if (found)
            limit = strtoul(found + strlen(limit_name), NULL, 10);
        if (!is_harmless(option))
            umt_text_printf(&source->options, "%s ", option);
    }
    free(line);
    append_with_register_limit(&source->text, ptx, length, limit <= MOST_REGISTERS ? limit : 0);
}

void umt_ptx_source_free(struct umt_ptx_source *source)
{
    umt_text_free(&source->text);
    umt_text_free(&source->options);
}
