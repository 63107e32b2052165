#include "support/options.h"

#include <getopt.h>
#include <math.h>

#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

enum { OPERAND_CODE = 1, FIRST_LONG_CODE = 256 /* above every letter */ };

void umt_options_add(umt_options *options, const struct umt_option *table)
{
    for (; table && table->name; table++)
        umt_vec_push(options, *table);
}

const char *umt_option_name(const struct umt_option *option)
{
    return umt_option_letter(option) ? option->name + 2 : option->name;
}

char umt_option_letter(const struct umt_option *option)
{
    return option->name[1] == '|' ? option->name[0] : '\0';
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

static bool parse_count(const char *value, uint64_t *count, struct umt_error *err)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"G", 1e9}};
    if (umt_count_parse(value, count, err))
        return true;
    char *suffix;
    double number = strtod(value, &suffix);
    for (size_t i = 0; suffix != value && i < sizeof units / sizeof *units; i++) {
        double scaled = number * units[i].factor;
        if (!strcmp(suffix, units[i].suffix) && scaled >= 0 && scaled <= 0x1p53 &&
            fabs(scaled - round(scaled)) <= 1e-15 * scaled) {
            *count = (uint64_t)round(scaled);
            return true;
        }
    }
    return false;
}

static bool check_bounds(const struct umt_option *option, double value, struct umt_error *err)
{
    if (option->least == 0 && option->most == 0)
        return true;
    if (value < option->least)
        return umt_fail(err, "%.15g is too small; the least is %.15g", value, option->least);
    if (value > option->most)
        return umt_fail(err, "%.15g is too large; the most is %.15g", value, option->most);
    return true;
}

static bool parse_percent(const char *value, double *percent, struct umt_error *err)
{
    size_t length = strlen(value);
    char *number = umt_strndup(value, length - (length > 1 && value[length - 1] == '%'));
    bool ok = umt_number_parse(number, percent, err);
    free(number);
    return ok;
}

bool umt_option_assign(const struct umt_option *option, const char *value, struct umt_error *err)
{
    if (option->flag) {
        int on = 1;
        if (value && !umt_choice_parse(value, "0|1", &on, err))
            return false;
        *option->flag = on;
        return true;
    }
    if (!value || !*value)
        return umt_fail(err, "it needs a value");
    if (option->choice)
        return umt_choice_parse(value, option->value_name, option->choice, err);
    if (option->count)
        return parse_count(value, option->count, err) &&
               check_bounds(option, (double)*option->count, err);
    if (option->number)
        return umt_number_parse(value, option->number, err) &&
               check_bounds(option, *option->number, err);
    if (option->percent)
        return parse_percent(value, option->percent, err);
    if (option->size)
        return umt_size_parse(value, option->size, err) &&
               (*option->size > 0 || umt_fail(err, "must be above 0"));
    if (option->duration)
        return umt_duration_parse(value, option->duration, err) &&
               (*option->duration > 0 || umt_fail(err, "must be above 0"));
    if (option->list)
        umt_vec_push(option->list, value);
    else
        *option->text = value;
    return true;
}

/* getopt_long also takes the beginning of a name, which is refused here: `run --json ./app` would
 * mean --json-file, and write over the program. */
static const struct umt_option *find_option(const umt_options *options, const char *word, int code)
{
    size_t length = strcspn(word + 2, "=");
    if (word[1] != '-') {
        umt_vec_each (option, options)
            if (umt_option_letter(option) == code)
                return option;
    } else if (code >= FIRST_LONG_CODE) {
        const struct umt_option *option = &options->items[code - FIRST_LONG_CODE];
        return strlen(umt_option_name(option)) == length ? option : NULL;
    }
    return NULL;
}

static bool refuse_unknown(const umt_options *options, const char *word, struct umt_error *err)
{
    const char *start = word + strspn(word, "-");
    char *typed = umt_strndup(start, strcspn(start, "="));
    umt_error_set(err, "unknown option %s", word);
    umt_vec_each (option, options) {
        const char *name = umt_option_name(option);
        bool begins_it = strlen(typed) > 2 && !strncmp(typed, name, strlen(typed));
        if (begins_it || umt_edit_distance(typed, name) <= strlen(name) / 3) {
            umt_error_set(err, "unknown option %s; did you mean --%s?", word, name);
            break;
        }
    }
    free(typed);
    return false;
}

/* `code` is what getopt_long gave for `word`. */
static bool take_option(const umt_options *options, char **word, int code, struct umt_error *err)
{
    bool is_refused = code == '?' || code == ':';
    const struct umt_option *option = find_option(options, *word, is_refused ? optopt : code);
    if (!option)
        return refuse_unknown(options, *word, err);
    const char *name = umt_option_name(option);
    if (option->flag)
        return is_refused ? umt_fail(err, "--%s takes no value", name)
                          : umt_option_assign(option, NULL, err);
    if (is_refused || !*optarg || (optarg == word[1] && !strncmp(optarg, "--", 2)))
        return umt_fail(err, "--%s needs a value: --%s %s", name, name, option->value_name);
    return umt_option_assign(option, optarg, err) || umt_fail(err, "--%s: %s", name, err->message);
}

char **umt_options_parse(const umt_options *options, char **argv, umt_words *operands,
                         struct umt_error *err)
{
    struct option *table = umt_calloc(options->count + 1, sizeof *table);
    struct umt_text letters = {0};
    umt_text_printf(&letters, "%c:", operands ? '-' : '+'); /* either keeps the words' order */
    for (size_t i = 0; i < options->count; i++) {
        const struct umt_option *option = &options->items[i];
        table[i] =
            (struct option){umt_option_name(option), option->flag ? no_argument : required_argument,
                            NULL, FIRST_LONG_CODE + (int)i};
        if (umt_option_letter(option))
            umt_text_printf(&letters, "%c%s", umt_option_letter(option), option->flag ? "" : ":");
    }
    int argc = 0;
    while (argv[argc])
        argc++;
    bool ok = true;
    optind = 0;
    for (int at = 1, code; ok && (code = getopt_long(argc, argv, letters.chars, table, NULL)) != -1;
         at = optind) {
        if (operands && code == OPERAND_CODE)
            umt_vec_push(operands, optarg);
        else
            ok = take_option(options, argv + at, code, err);
    }
    umt_text_free(&letters);
    free(table);
    return ok ? argv + optind : NULL;
}
