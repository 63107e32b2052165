#include "ptxrewrite/routines.h"

#include <inttypes.h>
#include <pthread.h>

#include "ptxrewrite/lexer.h"
#include "ptxrewrite/probe_state.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/vec.h"

extern const char umt_routines_template[], umt_bulk_routines_template[];

/* clang-format off */
#define VALUE(name) {#name, UMT_##name}
#define FIELD(type, field) {#type "_" #field, offsetof(struct umt_##type, field)}
#define SIZE(type) {"sizeof_" #type, sizeof(struct umt_##type)}
/* clang-format on */

static const struct {
    const char *name;
    uint64_t value;
} constants[] = {
    VALUE(PAGE_SHIFT),
    VALUE(LEAF_PAGE_BITS),
    VALUE(LEAF_PAGES),
    VALUE(LEAF_ALIGNMENT),
    VALUE(TALLY_BANKS),
    VALUE(FLAG_SCATTER),
    VALUE(SLOTS),
    VALUE(SLOT_BITS),
    VALUE(SLOT_SHIFT),
    VALUE(STATE_ALIGNMENT),
    VALUE(FILTER_ENTRIES),
    VALUE(FILTER_PAGES),
    VALUE(FILTER_SCATTER),
    VALUE(ACCESS_KINDS),
    VALUE(SITE_KIND_BITS),
    VALUE(SITE_SIZE_SHIFT),
    VALUE(SITE_LOOPED),
    VALUE(SITE_THINNING_SHIFT),
    VALUE(SITE_SOURCE_SHIFT),
    VALUE(MAX_EXPONENT),
    VALUE(FIRST_OCTAVE),
    VALUE(OCTAVE_BITS),
    VALUE(TIME_BINS),
    VALUE(LOG_ENTRIES),
    VALUE(LOG_TIME_BITS),
    VALUE(PATIENCE_NS),
    FIELD(probe_args, view),
    FIELD(probe_args, mask),
    FIELD(probe_args, exponent),
    FIELD(probe_args, sample_offset),
    FIELD(probe_state, log),
    FIELD(probe_state, log_taken),
    FIELD(probe_state, log_taken_copy),
    FIELD(probe_state, log_period),
    FIELD(probe_state, log_warp_accesses),
    FIELD(probe_state, log_head),
    FIELD(probe_state, log_abandoned),
    FIELD(probe_state, leaf_count),
    FIELD(probe_state, spares_claimed),
    FIELD(probe_state, slots),
    FIELD(probe_state, leaves),
    FIELD(probe_state, directory),
    FIELD(probe_state, filter),
    FIELD(slot, start_ns),
    FIELD(slot, overflowed),
    SIZE(leaf_ref),
    FIELD(leaf_ref, base),
    FIELD(leaf_ref, owner),
    FIELD(leaf, tallies),
    SIZE(tally),
    FIELD(tally, accesses),
    FIELD(tally, bytes),
    FIELD(tally, sectors),
    FIELD(tally, lines),
    FIELD(tally, warp_accesses),
    FIELD(tally, site),
    FIELD(tally, first_warp),
    FIELD(tally, later_accesses),
    FIELD(tally, times),
    SIZE(log_entry),
};

static struct umt_map section_numbers; /* by the hash of the name */
static UMT_VEC(struct umt_text) sections;

static void append_token(struct umt_text *out, const struct umt_token *token)
{
    for (size_t i = 0; i < UMT_COUNT(constants); i++) {
        if (umt_token_is(token, constants[i].name)) {
            umt_text_printf(out, "%" PRIu64, constants[i].value);
            return;
        }
    }
    if (token->length > 2 && memcmp(token->text, "__", 2) == 0)
        umt_text_printf(out, UMT_ROUTINE_PREFIX "%.*s", (int)token->length - 2, token->text + 2);
    else
        umt_text_append(out, token->text, token->length);
}

static void append_section(struct umt_text *out, struct umt_token name)
{
    const uint64_t *number = umt_map_find(&section_numbers, umt_token_hash(&name));
    umt_text_append(out, sections.items[*number].chars, sections.items[*number].length);
}

static void expand_section(struct umt_lexer *lexer, struct umt_text *out)
{
    struct umt_token previous = {0}, token;
    for (; (token = umt_lexer_next(lexer)).length && !umt_token_is(&token, ".end");
         previous = token) {
        if (previous.text && token.line != previous.line)
            umt_text_printf(out, "\n\t");
        else if (previous.text && token.text != previous.text + previous.length)
            umt_text_printf(out, " ");
        if (umt_token_is(&token, ".paste"))
            append_section(out, umt_lexer_next(lexer));
        else
            append_token(out, &token);
    }
    umt_text_printf(out, "\n\t");
}

/* template = { ".begin" name { token } ".end" } */
static void expand_template(const char *template)
{
    struct umt_lexer lexer = umt_lexer_start(template, strlen(template));
    while (umt_lexer_next(&lexer).length) {
        struct umt_token name = umt_lexer_next(&lexer);
        *umt_map_at(&section_numbers, umt_token_hash(&name)) = sections.count;
        struct umt_text text = {0};
        expand_section(&lexer, &text);
        umt_vec_push(&sections, text);
    }
}

static void expand_templates(void)
{
    expand_template(umt_routines_template);
    expand_template(umt_bulk_routines_template);
}

void umt_routines_paste(struct umt_text *out, const char *section)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, expand_templates);
    append_section(out, (struct umt_token){.text = section, .length = strlen(section)});
}
