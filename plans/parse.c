/* parse.c: read plans, groups files and --policy. Each grammar rule stands above its function. */

#include "plans/lines.h"
#include "plans/plan.h"
#include "support/file.h"
#include "support/numbers.h"
#include "support/size.h"

#define POLICY_NAMES "none, host, device, accessed-by, prefer-host, read-mostly or prefetch"

static bool find_policy(const char *name, enum umt_policy *policy)
{
    for (*policy = 0; *policy < UMT_POLICY_COUNT; ++*policy)
        if (!strcasecmp(name, umt_policy_name(*policy)))
            return true;
    return false;
}

/* target = PATTERN | "group:" PATTERN */
static bool parse_target(const struct umt_word *word, struct umt_rule *rule, struct umt_error *err)
{
    size_t prefix = strlen(UMT_GROUP_PREFIX);
    rule->is_group = word->bare_length >= prefix && !strncmp(word->text, UMT_GROUP_PREFIX, prefix);
    const char *pattern = word->text + (rule->is_group ? prefix : 0);
    if (!*pattern)
        return umt_fail(err, "the pattern is empty; * matches everything");
    rule->pattern = umt_strdup(pattern);
    return true;
}

/* NUMBER, over `scale`. Not strtod: the preload library reads plans under its host's locale. */
static bool parse_decimal(const char *text, double scale, double *value)
{
    double digits = 0;
    size_t whole = strspn(text, "0123456789");
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, "0123456789") : 0;
    for (size_t i = 0; i < whole; i++)
        digits = 10 * digits + (text[i] - '0');
    for (size_t i = 1; i <= UMT_MIN(fraction, 12); i++, scale *= 10)
        digits = 10 * digits + (text[whole + i] - '0');
    *value = digits / scale;
    return whole + fraction && !text[whole + (fraction ? fraction + 1 : 0)];
}

/* bound = SIZE | NUMBER "%" */
static bool parse_bound(char *text, bool is_share, double *bound, struct umt_error *err)
{
    if (!is_share) {
        uint64_t bytes = 0;
        bool ok = umt_size_parse(text, &bytes, err);
        *bound = (double)bytes;
        return ok;
    }
    size_t length = strlen(text);
    bool has_sign = length && text[length - 1] == '%';
    text[length - has_sign] = '\0';
    if (!parse_decimal(text, 100, bound) || *bound > 1 || (!has_sign && *bound != 0))
        return umt_fail(err,
                        "a range in shares needs both ends from 0%% to 100%%, as in 0%%..12.5%%");
    return true;
}

/* range = bound ".." bound */
static bool parse_range(char *text, struct umt_rule *rule, struct umt_error *err)
{
    char *dots = strstr(text, "..");
    if (!dots)
        return umt_fail(err, "write a range as 0%%..25%% or 0..64MiB, not \"%s\"", text);
    bool is_share = strchr(text, '%');
    rule->unit = is_share ? UMT_RANGE_SHARE : UMT_RANGE_BYTES;
    *dots = '\0';
    return parse_bound(text, is_share, &rule->begin, err) &&
           parse_bound(dots + 2, is_share, &rule->end, err) &&
           (rule->begin <= rule->end || umt_fail(err, "the range ends before it begins"));
}

/* clause = "nth" COUNT | "range" range | "live" SIZE | "first" SIZE */
static bool parse_clause(const char *key, char *value, struct umt_rule *rule, struct umt_error *err)
{
    if (value && !strcmp(key, "nth"))
        return umt_count_parse(value, &rule->nth, err) &&
               (rule->nth || umt_fail(err, "nth counts from 1"));
    if (value && !strcmp(key, "range"))
        return parse_range(value, rule, err);
    if (value && !strcmp(key, "live"))
        return umt_size_parse(value, &rule->live_bytes, err);
    if (value && !strcmp(key, "first"))
        return umt_size_parse(value, &rule->first_bytes, err);
    return umt_fail(err,
                    "expected nth, range, live or first with a value, not \"%s\"; a pattern with "
                    "blanks needs double quotes",
                    key);
}

/* rule = POLICY target clause* ("#" REASON)? */
static bool parse_rule(const struct umt_line *line, enum umt_policy policy, struct umt_plan *plan,
                       struct umt_error *err)
{
    const struct umt_word *words = line->words.items;
    size_t count = line->words.count;
    struct umt_rule rule = {.policy = policy};
    if (count < 2)
        return umt_fail(err, "%s needs an object or group:NAME after it", words[0].text);
    for (size_t i = 2; i < count; i += 2) {
        if (!parse_clause(words[i].text, i + 1 < count ? words[i + 1].text : NULL, &rule, err))
            return false;
        for (size_t earlier = 2; earlier < i; earlier += 2)
            if (!strcmp(words[earlier].text, words[i].text))
                return umt_fail(err, "a rule takes one %s; write a rule for each", words[i].text);
    }
    if (!parse_target(&words[1], &rule, err))
        return false;
    rule.reason = line->comment ? umt_strdup(line->comment) : NULL;
    umt_vec_push(&plan->rules, rule);
    return true;
}

static bool expect_values(const struct umt_line *line, size_t count, const char *form,
                          struct umt_error *err)
{
    return line->words.count == count + 1 ||
           umt_fail(err, "expected \"%s %s\"; a word with blanks needs double quotes",
                    line->words.items[0].text, form);
}

/* figure = KEY SIZE, where the size may hold a blank, as in "512 MiB" */
static bool parse_figure(const struct umt_line *line, uint64_t *bytes, struct umt_error *err)
{
    const struct umt_word *words = line->words.items;
    bool unit_apart = line->words.count == 3;
    if (!unit_apart && !expect_values(line, 1, "SIZE", err))
        return false;
    char *size = umt_format("%s %s", words[1].text, unit_apart ? words[2].text : "");
    size[strlen(size) - !unit_apart] = '\0';
    bool ok = umt_size_parse(size, bytes, err);
    free(size);
    return ok;
}

static bool parse_backend(const char *name, struct umt_plan *plan, struct umt_error *err)
{
    plan->backend = umt_backend_named(name);
    return plan->backend ||
           umt_fail(err, "the back end is one of %s, not \"%s\"", UMT_BACKEND_CHOICES, name);
}

static bool parse_command(const char *command, struct umt_plan *plan)
{
    free(plan->command);
    plan->command = umt_strdup(command);
    return true;
}

static bool parse_version(const char *text, struct umt_error *err)
{
    uint64_t version;
    if (!umt_count_parse(text, &version, err))
        return false;
    return version <= UMT_PLAN_FORMAT ||
           umt_fail(err,
                    "the plan is in format %s, but this umtune reads up to format %d; upgrade "
                    "umtune, or tune again with this version",
                    text, UMT_PLAN_FORMAT);
}

static struct umt_pair pair_at(const struct umt_word *words)
{
    return (struct umt_pair){umt_strdup(words[0].text), umt_strdup(words[1].text)};
}

/* list = ("group" | "uses") PATTERN NAME | ("wrapper" | "exported") PATTERN */
static bool parse_list_line(const struct umt_line *line, struct umt_plan *plan,
                            struct umt_error *err)
{
    const struct umt_word *words = line->words.items;
    const char *key = words[0].text;
    if (!strcmp(key, "group") || !strcmp(key, "uses")) {
        if (!expect_values(line, 2, "PATTERN NAME", err))
            return false;
        if (*key == 'g')
            umt_plan_add_group(plan, umt_strdup(words[1].text), umt_strdup(words[2].text));
        else
            umt_vec_push(&plan->uses, pair_at(words + 1));
        return true;
    }
    if (strcmp(key, "wrapper") != 0 && strcmp(key, "exported") != 0)
        return umt_fail(err, "\"%.80s\" begins no line of a plan; a rule begins with " POLICY_NAMES,
                        key);
    if (!expect_values(line, 1, "PATTERN", err))
        return false;
    if (*key == 'w')
        umt_vec_push(&plan->wrappers, umt_strdup(words[1].text));
    else
        umt_plan_add_exported(plan, umt_strdup(words[1].text));
    return true;
}

/* reuse = "reuse" PATTERN KERNEL NUMBER */
static bool parse_reuse(const struct umt_line *line, struct umt_plan *plan, struct umt_error *err)
{
    const struct umt_word *words = line->words.items;
    double crossings;
    if (!expect_values(line, 3, "PATTERN KERNEL TIMES", err))
        return false;
    if (!parse_decimal(words[3].text, 1, &crossings) || crossings > UMT_MOST_CROSSINGS)
        return umt_fail(err,
                        "reuse ends in a number from 0 to %d, such as 0.5 or 16, not \"%.80s\"",
                        UMT_MOST_CROSSINGS, words[3].text);
    umt_plan_add_reuse(plan, (struct umt_reuse_line){umt_strdup(words[1].text),
                                                     umt_strdup(words[2].text), crossings});
    return true;
}

/* line = "umtune-plan" VERSION | "backend" NAME | "command" TEXT | figure | rule | reuse | list */
static bool parse_plan_line(const struct umt_line *line, void *context, struct umt_error *err)
{
    struct umt_plan *plan = context;
    const struct umt_word *words = line->words.items;
    const char *key = words[0].text;
    enum umt_policy policy;
    if (find_policy(key, &policy))
        return parse_rule(line, policy, plan, err);
    if (!strcmp(key, "umtune-plan"))
        return expect_values(line, 1, "VERSION", err) && parse_version(words[1].text, err);
    if (!strcmp(key, "backend"))
        return expect_values(line, 1, "NAME", err) && parse_backend(words[1].text, plan, err);
    if (!strcmp(key, "command"))
        return expect_values(line, 1, "TEXT", err) && parse_command(words[1].text, plan);
    if (!strcmp(key, "budget"))
        return parse_figure(line, &plan->budget_bytes, err);
    if (!strcmp(key, "peak"))
        return parse_figure(line, &plan->peak_bytes, err);
    if (!strcmp(key, "set-aside"))
        return parse_figure(line, &plan->device_bytes, err);
    if (!strcmp(key, "reuse"))
        return parse_reuse(line, plan, err);
    return parse_list_line(line, plan, err);
}

static size_t without_separators(const char *text, size_t length)
{
    while (length && strchr(" ,;", text[length - 1]))
        length--;
    return length;
}

/* line = PATTERN (BLANK | "," | ";") GROUP. The pattern may hold those too, as C++ names do.
 * Spreadsheets add empty cells and rows, and a line "sep=,". */
static bool parse_group_line(const struct umt_line *line, void *context, struct umt_error *err)
{
    struct umt_plan *plan = context;
    struct umt_text text = {0};
    size_t last_word = 0;
    umt_vec_each (word, &line->words) {
        if (without_separators(word->text, strlen(word->text)))
            last_word = text.length;
        umt_text_printf(&text, "%s ", word->text);
    }
    if (!text.chars)
        return true;
    size_t end = without_separators(text.chars, text.length), group = end;
    while (group > last_word && !strchr(",;", text.chars[group - 1]))
        group--;
    size_t length = without_separators(text.chars, group);
    text.chars[end] = '\0';
    bool ok = length || !end || !strcmp(text.chars, "sep=");
    if (length)
        umt_plan_add_group(plan, umt_strndup(text.chars, length), umt_strdup(text.chars + group));
    else if (!ok)
        umt_error_set(err, "expected a pattern, a blank and a group, not \"%.80s\"", text.chars);
    umt_text_free(&text);
    return ok;
}

static bool read_file(struct umt_plan *plan, const char *path, umt_line_reader *parse_line,
                      struct umt_error *err)
{
    struct umt_text text = {0};
    bool ok = umt_file_read(path, UMT_PLAN_MAX_BYTES, &text, err) &&
              umt_lines_each(text.chars, text.length, path, parse_line, plan, err);
    umt_text_free(&text);
    return ok;
}

bool umt_plan_parse(struct umt_plan *plan, const char *text, size_t length, const char *origin,
                    struct umt_error *err)
{
    return umt_lines_each(text, length, origin, parse_plan_line, plan, err);
}

bool umt_plan_read(struct umt_plan *plan, const char *path, struct umt_error *err)
{
    return read_file(plan, path, parse_plan_line, err);
}

bool umt_plan_read_groups(struct umt_plan *plan, const char *path, struct umt_error *err)
{
    return read_file(plan, path, parse_group_line, err);
}

bool umt_plan_add_policy(struct umt_plan *plan, const char *text, struct umt_error *err)
{
    const char *sign = strrchr(text, '=');
    struct umt_rule rule = {0};
    if (!sign || !find_policy(sign + 1, &rule.policy))
        return umt_fail(err, "expected PATTERN=POLICY, where the policy is " POLICY_NAMES);
    size_t length = (size_t)(sign - text);
    struct umt_word target = {umt_strndup(text, length), length};
    bool ok = parse_target(&target, &rule, err);
    if (ok)
        umt_vec_push(&plan->rules, rule);
    free(target.text);
    return ok;
}
