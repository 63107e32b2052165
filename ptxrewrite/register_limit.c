#include "ptxrewrite/register_limit.h"

#include <ctype.h>
#include <string.h>

#include "ptxrewrite/lexer.h"

enum { MOST_REGISTERS = 255 };

unsigned umt_register_limit(const char *options, size_t length)
{
    static const char name[] = "-maxrregcount";
    const char *found = memmem(options, length, name, strlen(name));
    if (!found)
        return 0;
    unsigned limit = 0;
    for (size_t i = (size_t)(found - options) + strlen(name) + 1;
         i < length && isdigit((unsigned char)options[i]) && limit <= MOST_REGISTERS; i++)
        limit = 10 * limit + (unsigned)(options[i] - '0');
    return limit <= MOST_REGISTERS ? limit : 0;
}

void umt_append_with_register_limit(struct umt_text *out, const char *ptx, size_t length,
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
