#include "workloads/common/spec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/size.h"
#include "support/text.h"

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

static bool check_bounds(const struct umt_setting *setting, double value, struct umt_error *err)
{
    if (setting->least == 0 && setting->most == 0)
        return true;
    if (value < setting->least)
        return umt_fail(err, "%.15g is too small; the least is %.15g", value, setting->least);
    if (value > setting->most)
        return umt_fail(err, "%.15g is too large; the most is %.15g", value, setting->most);
    return true;
}

bool umt_setting_assign(const struct umt_setting *setting, const char *value, struct umt_error *err)
{
    if (setting->flag) {
        int on = 1;
        if (value && !umt_choice_parse(value, "0|1", &on, err))
            return false;
        *setting->flag = on;
        return true;
    }
    if (!value || !*value)
        return umt_fail(err, "it needs a value");
    if (setting->choice)
        return umt_choice_parse(value, setting->value_name, setting->choice, err);
    if (setting->count)
        return parse_count(value, setting->count, err) &&
               check_bounds(setting, (double)*setting->count, err);
    if (setting->number)
        return umt_number_parse(value, setting->number, err) &&
               check_bounds(setting, *setting->number, err);
    *setting->text = value;
    return true;
}

static bool fail_unknown_key(const char *key, const struct umt_setting *settings,
                             struct umt_error *err)
{
    struct umt_text keys = {0};
    for (const struct umt_setting *setting = settings; setting->name; setting++)
        umt_text_printf(&keys, "%s%s", setting == settings ? "" : ", ", setting->name);
    umt_error_set(err, "--generate: '%s' is no key; write KEY=VALUE,... with the keys %s", key,
                  keys.chars);
    umt_text_free(&keys);
    return false;
}

static const struct umt_setting *find_setting(const struct umt_setting *settings, const char *name)
{
    for (; settings->name; settings++)
        if (!strcmp(settings->name, name))
            return settings;
    return NULL;
}

static bool parse_item(char *item, const struct umt_setting *settings, struct umt_error *err)
{
    char *value = strchr(item, '=');
    if (value)
        *value++ = '\0';
    const struct umt_setting *setting = find_setting(settings, item);
    if (!setting && !value) {
        setting = find_setting(settings, "kind");
        value = item;
    }
    if (!setting)
        return fail_unknown_key(item, settings, err);
    return umt_setting_assign(setting, value, err) ||
           umt_fail(err, "--generate: %s: %s", setting->name, err->message);
}

bool umt_spec_parse(const char *spec, const struct umt_setting *settings, struct umt_error *err)
{
    char *copy = umt_strdup(spec), *rest = NULL;
    bool ok = true;
    for (char *item = strtok_r(copy, ",: ", &rest); ok && item; item = strtok_r(NULL, ",: ", &rest))
        ok = parse_item(item, settings, err);
    free(copy);
    return ok;
}
