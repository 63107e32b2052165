#include "tracker/probed_module.h"

#include <inttypes.h>

#include "ptxrewrite/standalone.h"
#include "tracker/cache.h"

/* "fields" { " " parameter " " begin " " end } */
static void put_fields(struct umt_text *storage, const umt_fields *fields)
{
    umt_text_printf(storage, "fields");
    umt_vec_each (field, fields)
        umt_text_printf(storage, " %" PRIu32 " %" PRIu32 " %" PRIu32, field->parameter,
                        field->begin, field->end);
}

umt_fields umt_probed_module_fields(const struct umt_probed_module *module)
{
    umt_fields fields = {0};
    for (char *next = strchr(module->repeatable, ' '); next && *next == ' ';) {
        struct umt_field field;
        field.parameter = strtoul(next, &next, 10);
        field.begin = strtoul(next, &next, 10);
        field.end = strtoul(next, &next, 10);
        umt_vec_push(&fields, field);
    }
    return fields;
}

/* storage = variables NUL repeatable NUL warning NUL ptx */
static bool rewrite(const struct umt_text *original, enum umt_probed_form form,
                    struct umt_text *storage, struct umt_error *err)
{
    struct umt_instrumented probed;
    bool ok = (form == UMT_PROBED_WHOLE ? umt_instrument : umt_standalone_instrument)(
        original->chars, original->length, &probed, err);
    if (ok) {
        umt_vec_each (variable, &probed.variables)
            umt_text_printf(storage, "%s ", *variable);
        umt_text_append(storage, "", 1);
        if (probed.repeatable.count)
            put_fields(storage, &probed.repeatable.items[0].fields);
        umt_text_append(storage, "", 1);
        if (probed.skipped.count)
            umt_text_printf(storage, "%zu accesses have no probe, the first in PTX line %zu: %s",
                            probed.skipped.count, probed.skipped.items[0].line,
                            probed.skipped.items[0].reason);
        umt_text_append(storage, "", 1);
        if (!probed.had_probes)
            umt_text_append(storage, probed.ptx.chars, probed.ptx.length);
    }
    umt_instrumented_free(&probed);
    return ok;
}

struct request {
    const struct umt_text *original;
    enum umt_probed_form form;
    struct umt_text *storage;
    struct umt_error *err;
    bool ok;
};

static void find_or_rewrite(void *argument)
{
    struct request *request = argument;
    const char *product = request->form == UMT_PROBED_WHOLE ? "module" : "kernel";
    request->ok = umt_cache_find(request->original, product, request->storage);
    if (!request->ok &&
        (request->ok = rewrite(request->original, request->form, request->storage, request->err)))
        umt_cache_store(request->original, product, request->storage);
}

bool umt_probed_module_get(const struct umt_text *original, enum umt_probed_form form,
                           struct umt_probed_module *module, struct umt_error *err)
{
    *module = (struct umt_probed_module){0};
    struct request request = {original, form, &module->storage, .err = err};
    if (!umt_survive_full_heap(find_or_rewrite, &request))
        return umt_fail(err, UMT_NO_MEMORY_FOR_PROBES);
    if (!request.ok)
        return false;
    module->variables = module->storage.chars;
    module->repeatable = strchr(module->variables, '\0') + 1;
    module->warning = strchr(module->repeatable, '\0') + 1;
    module->ptx = strchr(module->warning, '\0') + 1;
    return true;
}
