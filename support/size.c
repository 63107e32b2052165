#include "support/size.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/numbers.h"

static const char size_prefixes[] = "KMGTP";

/* Reads digits with an optional fraction, whatever the locale. Returns the unit, or NULL. */
static const char *read_amount(const char *text, long double *amount)
{
    long double digits = 0, scale = 1;
    bool any_digit = false, in_fraction = false;
    for (text += strspn(text, " \t");; text++) {
        if (isdigit((unsigned char)*text)) {
            digits = 10 * digits + (*text - '0');
            scale *= in_fraction ? 10 : 1;
            any_digit = true;
        } else if (*text == '.' && !in_fraction) {
            in_fraction = true;
        } else {
            break;
        }
    }
    *amount = digits / scale;
    return any_digit ? text + strspn(text, " ") : NULL;
}

/* 0 if it is no unit. */
static uint64_t bytes_in_unit(const char *unit)
{
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(size_prefixes, toupper((unsigned char)*unit));
    if (!prefix || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return UMT_KIB << (10 * (prefix - size_prefixes));
}

bool umt_size_parse(const char *text, uint64_t *bytes, struct umt_error *err)
{
    long double amount;
    const char *unit = read_amount(text, &amount);
    if (!unit || !bytes_in_unit(unit))
        return umt_fail(err, "'%s' is not a size; write it as 512MiB, 4G or a number of bytes",
                        text);
    amount *= (long double)bytes_in_unit(unit);
    if (!(amount < 0x1p62L))
        return umt_fail(err, "'%s' is too large; a size must be under 4096 PiB", text);
    *bytes = (uint64_t)amount;
    return true;
}

bool umt_duration_parse(const char *text, double *seconds, struct umt_error *err)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},   {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},
                 {"m", 60}, {"min", 60},  {"h", 3600}};
    long double amount;
    const char *unit = read_amount(text, &amount);
    for (size_t i = 0; unit && i < UMT_COUNT(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            *seconds = (double)amount * units[i].seconds;
            return *seconds < 1e9 || /* so that its nanoseconds fit 64 bits */
                   umt_fail(err, "'%s' is too long; a duration must be under 30 years", text);
        }
    }
    return umt_fail(err, "'%s' is not a duration; write it as 250ms, 5s, 10m or 2h", text);
}

bool umt_number_parse(const char *text, double *value, struct umt_error *err)
{
    char *end;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value))
        return umt_fail(err, "'%s' is not a number; write it as 50, 0.25 or 1e-3", text);
    return true;
}

bool umt_count_parse(const char *text, uint64_t *value, struct umt_error *err)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return umt_fail(err, "'%s' is not a whole number from 0 up; write digits alone", text);
    return true;
}

bool umt_choice_parse(const char *text, const char *words, int *place, struct umt_error *err)
{
    const char *word = words;
    for (int i = 0; *word; i++) {
        size_t length = strcspn(word, "|");
        if (length == strlen(text) && !strncmp(word, text, length)) {
            *place = i;
            return true;
        }
        word += length + (word[length] == '|');
    }
    return umt_fail(err, "'%s' is not one of %s", text, words);
}

/* Decimals that give three significant digits. */
static int decimals_for(double value)
{
    return value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
}

struct umt_label umt_size_label(uint64_t bytes)
{
    struct umt_label label;
    double value = (double)bytes;
    const char *prefix = size_prefixes;
    for (value /= 1024; value >= 1024 && prefix[1]; prefix++)
        value /= 1024;
    if (bytes < UMT_KIB)
        snprintf(label.text, sizeof label.text, "%u B", (unsigned)bytes);
    else
        snprintf(label.text, sizeof label.text, "%.*f %ciB", decimals_for(value), value, *prefix);
    return label;
}

struct umt_label umt_duration_label(double seconds)
{
    struct umt_label label;
    int step = seconds >= 1 || seconds == 0 ? 0 : seconds >= 1e-3 ? 1 : 2;
    double value = seconds * pow(1000, step);
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals_for(value), value,
             (const char *[]){"s", "ms", "us"}[step]);
    return label;
}
