#include "workloads/common/spec.h"

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/text.h"

static bool fail_unknown_key(const char *key, const struct umt_option *settings,
                             struct umt_error *err)
{
    struct umt_text keys = {0};
    for (const struct umt_option *setting = settings; setting->name; setting++)
        umt_text_printf(&keys, "%s%s", setting == settings ? "" : ", ", setting->name);
    umt_error_set(err, "'%s' is no key; write KEY=VALUE,... with the keys %s", key, keys.chars);
    umt_text_free(&keys);
    return false;
}

static const struct umt_option *find_setting(const struct umt_option *settings, const char *name)
{
    for (; settings->name; settings++)
        if (!strcmp(settings->name, name))
            return settings;
    return NULL;
}

static bool parse_item(char *item, const struct umt_option *settings, struct umt_error *err)
{
    char *value = strchr(item, '=');
    if (value)
        *value++ = '\0';
    const struct umt_option *setting = find_setting(settings, item);
    if (!setting && !value) {
        setting = find_setting(settings, "kind");
        value = item;
    }
    if (!setting)
        return fail_unknown_key(item, settings, err);
    return umt_option_assign(setting, value, err) ||
           umt_fail(err, "%s: %s", setting->name, err->message);
}

bool umt_spec_parse(const char *option, const char *spec, const struct umt_option *settings,
                    struct umt_error *err)
{
    char *copy = umt_strdup(spec), *rest = NULL;
    bool ok = true;
    for (char *item = strtok_r(copy, ",: ", &rest); ok && item; item = strtok_r(NULL, ",: ", &rest))
        ok = parse_item(item, settings, err);
    free(copy);
    return ok || umt_fail(err, "%s: %s", option, err->message);
}
