#include "cli/common/options.h"

#include "support/numbers.h"
#include "support/size.h"

const char *umt_option_name(const struct umt_option *option)
{
    return umt_option_letter(option) ? option->names + 2 : option->names;
}

char umt_option_letter(const struct umt_option *option)
{
    return option->names[1] == '|' ? option->names[0] : '\0';
}

bool umt_is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

size_t umt_edit_distance(const char *typed, const char *known)
{
    size_t length = strlen(known);
    size_t *row = umt_calloc(length + 1, sizeof *row);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (*typed != known[j - 1]);
            diagonal = row[j];
            row[j] = UMT_MIN(changed, UMT_MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[length];
    free(row);
    return distance;
}

static const struct umt_option *find(const umt_options *options, const char *spelling)
{
    umt_vec_each (option, options)
        if (spelling[1] == '-' ? !strcmp(spelling + 2, umt_option_name(*option))
                               : spelling[1] == umt_option_letter(*option))
            return *option;
    return NULL;
}

static bool refuse_unknown(const umt_options *options, const char *word, const char *spelling,
                           struct umt_error *err)
{
    const char *typed = spelling + strspn(spelling, "-");
    umt_vec_each (option, options) {
        const char *name = umt_option_name(*option);
        bool begins_it = strlen(typed) > 2 && !strncmp(typed, name, strlen(typed));
        if (begins_it || umt_edit_distance(typed, name) <= strlen(name) / 3)
            return umt_fail(err, "unknown option %s; did you mean --%s?", word, name);
    }
    return umt_fail(err, "unknown option %s", word);
}

static bool store(const struct umt_option *option, const char *text, struct umt_error *err)
{
    void *target = option->target;
    switch (option->kind) {
    case UMT_OPTION_TEXT:
    case UMT_OPTION_PATH:
        *(const char **)target = text;
        return true;
    case UMT_OPTION_LIST:
        umt_vec_push((umt_words *)target, text);
        return true;
    case UMT_OPTION_CHOICE:
        return umt_choice_parse(text, option->value, target, err);
    case UMT_OPTION_COUNT:
        return umt_count_parse(text, target, err);
    case UMT_OPTION_SIZE:
        return umt_size_parse(text, target, err) &&
               (*(uint64_t *)target > 0 || umt_fail(err, "must be above 0"));
    case UMT_OPTION_NUMBER:
        return umt_number_parse(text, target, err);
    case UMT_OPTION_DURATION:
        return umt_duration_parse(text, target, err) &&
               (*(double *)target > 0 || umt_fail(err, "must be above 0"));
    case UMT_OPTION_FLAG:
        break;
    }
    return umt_fail(err, "takes no value");
}

/* `attached` is the value in "--name=value" or "-nvalue", or NULL. */
static bool read_value(const struct umt_option *option, const char *attached, char ***cursor,
                       struct umt_error *err)
{
    const char *name = umt_option_name(option), *text = attached;
    if (option->kind == UMT_OPTION_FLAG && !attached) {
        *(bool *)option->target = true;
        return true;
    }
    if (!text && **cursor && strncmp(**cursor, "--", 2) != 0)
        text = *(*cursor)++;
    if (!option->value)
        return umt_fail(err, "--%s takes no value", name);
    if (!text || !*text)
        return umt_fail(err, "--%s needs a value: --%s %s", name, name, option->value);
    return store(option, text, err) || umt_fail(err, "--%s: %s", name, err->message);
}

bool umt_option_read(const umt_options *options, char ***cursor, struct umt_error *err)
{
    const char *word = *(*cursor)++;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *attached = word[length] ? word + length + is_long : NULL;
    char *spelling = umt_strndup(word, length);
    const struct umt_option *option = find(options, spelling);
    bool ok = option ? read_value(option, attached, cursor, err)
                     : refuse_unknown(options, word, is_long ? spelling : word, err);
    free(spelling);
    return ok;
}
