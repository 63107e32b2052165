#include <inttypes.h>

#include "recording/demangle.h"
#include "recording/print.h"
#include "support/size.h"
#include "support/text.h"

#define KERNELS_NAMED 3
#define NO_PTX "lacks the PTX" /* in the reason that a recording gives */

#define warn(warnings, ...) keep_warning(warnings, umt_format(__VA_ARGS__))

static void keep_warning(struct umt_names *warnings, char *text)
{
    umt_names_intern(warnings, text);
    free(text);
}

static void warn_of_losses(const struct umt_summary *summary, struct umt_names *warnings)
{
    const struct umt_totals *totals = &summary->totals;
    umt_vec_each (process, &summary->processes)
        if (process->damage)
            warn(warnings, "%s is incomplete: %s. The figures cover what came before.",
                 process->path, process->damage);
    if (summary->end.stopped)
        warn(warnings, "umtune ended the program at the limit that was set.");
    if (totals->overflowed_launches)
        warn(warnings,
             "%" PRIu64 " launches lost some accesses, so counts are too low. With "
             "--exact, a larger --skip avoids that.",
             totals->overflowed_launches);
    if (totals->dropped_records)
        warn(warnings,
             "CUPTI dropped %" PRIu64 " records, so faults and migrations are too low. "
             "Record a shorter run, with --for or --launches.",
             totals->dropped_records);
    if (totals->unowned_records && summary->objects.count) /* else its import has said so */
        warn(warnings,
             "%" PRIu64 " paging records lie in no known allocation, and count in no "
             "object.",
             totals->unowned_records);
    if (totals->untimed_records)
        warn(warnings, "%" PRIu64 " paging records have a broken time, and count in no kernel.",
             totals->untimed_records);
}

static void warn_of_reason(const struct umt_summary *summary, const char *reason,
                           struct umt_names *warnings)
{
    struct umt_text names = {0};
    size_t count = 0;
    umt_vec_each (kernel, &summary->kernels) {
        if (kernel->untraced != reason || !kernel->launches || count++ >= KERNELS_NAMED)
            continue;
        char *name = umt_demangle(kernel->name, false);
        umt_text_printf(&names, "%s%.80s", count > 1 ? ", " : "", name);
        free(name);
    }
    if (count > KERNELS_NAMED)
        umt_text_printf(&names, " and %zu more", count - KERNELS_NAMED);
    warn(warnings, "Untraced: %s: %s%s", names.chars, reason,
         strstr(reason, NO_PTX) ? ", if the code is yours" : "");
    umt_text_free(&names);
}

/* One warning for each reason. A summary keeps equal strings once, so pointers compare. A Python
 * user builds no framework, so is not asked to. */
static void warn_of_untraced(const struct umt_summary *summary, struct umt_names *warnings)
{
    bool is_python = false;
    umt_vec_each (object, &summary->objects)
        is_python |= strstr(object->site, ".py:") != NULL;
    struct umt_map reasons = {0};
    umt_vec_each (kernel, &summary->kernels) {
        if (!*kernel->untraced || !kernel->launches ||
            (*umt_map_at(&reasons, (uintptr_t)kernel->untraced))++)
            continue;
        if (is_python && strstr(kernel->untraced, NO_PTX))
            umt_names_intern(warnings,
                             "The framework's kernels come without PTX, so their accesses "
                             "are not counted. Sizes, times and `umtune run` need none.");
        else
            warn_of_reason(summary, kernel->untraced, warnings);
    }
    umt_map_free(&reasons);
}

/* Without a symbol, an object's name is MODULE+0xOFFSET@ORDER. */
static void suggest_symbols(const struct umt_summary *summary, struct umt_names *warnings)
{
    uint64_t all = 0, nameless = 0;
    umt_vec_each (object, &summary->objects) {
        all += object->usage.bytes.peak;
        nameless += strstr(object->usage.name, "+0x") ? object->usage.bytes.peak : 0;
    }
    if (nameless > all / 2)
        umt_names_intern(
            warnings,
            "The program has no symbols, so objects are named by addresses "
            "in its code. For functions and lines, build it with -g and do not strip it.");
}

/* An object named by its call site is FUNCTION@ORDER. If it holds most of the bytes, in several
 * allocations at once, that function is likely the program's own allocator. */
static void suggest_wrapper(const struct umt_summary *summary, struct umt_names *warnings)
{
    umt_vec_each (object, &summary->objects) {
        const char *name = object->usage.name, *order = strrchr(name, '@');
        uint64_t bytes = object->usage.bytes.peak;
        if (!order || !*object->site || object->kind == UMT_MEMORY_HOST ||
            object->kind == UMT_MEMORY_PART || bytes <= summary->totals.peak_bytes / 2 ||
            bytes / summary->processes.count <= object->largest_bytes)
            continue;
        char *function = umt_strndup(name, (size_t)(order - name));
        char *quoted = umt_shell_quote(function);
        warn(warnings,
             "One call site, %s, holds %s in %" PRIu64 " allocations. If it is an allocator, "
             "record again with --wrapper %s, to name objects by its callers.",
             object->site, umt_size_label(bytes).text, object->allocations, quoted);
        free(quoted);
        free(function);
    }
}

void umt_summary_warnings(const struct umt_summary *summary, struct umt_names *warnings)
{
    warn_of_losses(summary, warnings);
    for (size_t i = 0; i < summary->notes.count; i++)
        umt_names_intern(warnings, summary->notes.names[i]);
    warn_of_untraced(summary, warnings);
    suggest_symbols(summary, warnings);
    suggest_wrapper(summary, warnings);
}
