#include "workloads/common/names.h"

#include <ctype.h>
#include <utf8proc.h>

#include "workloads/common/messages.h"
#include "workloads/common/reading.h"

/* Most names are ASCII, which needs no normalising. Bytes that are not UTF-8 stay as they are. */
static bool needs_unicode(const char *name)
{
    while (*name && isascii(*name))
        name++;
    return *name && umt_is_utf8(name);
}

static char *require(uint8_t *text)
{
    if (!text)
        umt_die("out of memory for a name");
    return (char *)text;
}

char *umt_name_of(struct cell cell)
{
    char *name = cell_name(cell);
    if (!name || !needs_unicode(name))
        return name;
    char *normal = require(utf8proc_NFC((const uint8_t *)name));
    free(name);
    return normal;
}

/* What names that are alike have in common, for the caller to free. */
static char *fold(const char *name)
{
    /* This form turns other spaces into plain ones, and drops invisible characters. */
    char *folded = needs_unicode(name) ? require(utf8proc_NFKC_Casefold((const uint8_t *)name))
                                       : umt_strdup(name);
    char *kept = folded;
    for (const char *at = folded; *at && strcmp(at, ".") != 0; at++) /* a last dot is dropped */
        if (!isspace((unsigned char)*at))
            *kept++ = (char)tolower((unsigned char)*at);
    *kept = '\0';
    return folded;
}

bool umt_names_alike(const char *one, const char *other)
{
    char *a = fold(one), *b = fold(other);
    bool alike = !strcmp(a, b);
    free(a);
    free(b);
    return alike;
}

static void warn_of(const char *origin, const char *fault, struct umt_listing *listing,
                    const char *cure)
{
    char *names = umt_listing_take(listing);
    if (*names)
        umt_warn("%s: %s: %s; %s", origin, fault, names, cure);
    free(names);
}

void umt_check_names(const char *origin, char *const *names, size_t count)
{
    struct umt_map seen = {0}; /* by the hash of the folded name */
    struct umt_listing malformed = {0}, missing = {0}, alike = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = names[i];
        if (!name)
            continue;
        char *folded = fold(name);
        uint64_t hash = umt_hash_bytes(folded, strlen(folded));
        free(folded);
        const char *other = umt_map_pointer(&seen, hash);
        umt_map_put_pointer(&seen, hash, names[i]);
        if (!umt_is_utf8(name))
            umt_list(&malformed, "'%.40s'", name);
        else if (cell_kind((struct cell){name, strlen(name), false}) == CELL_MISSING ||
                 cell_begins_with_error(name))
            umt_list(&missing, "'%.40s'", name);
        else if (other && strcmp(other, name) != 0)
            umt_list(&alike, "'%.40s' and '%.40s'", other, name);
    }
    umt_map_free(&seen);
    warn_of(origin, "names that are not UTF-8", &malformed,
            "give the file's --encoding, such as CP1252");
    warn_of(origin, "taken for names", &missing, "if one stands for a missing name, fill that in");
    warn_of(origin, "taken for two names, though they differ only in case, spaces or the like",
            &alike, "if they are one, spell it alike");
}

static int compare_by_name(const void *a, const void *b, void *names)
{
    return strcmp(((char **)names)[*(const size_t *)a], ((char **)names)[*(const size_t *)b]);
}

struct umt_sorted_names umt_names_sort(const struct umt_names *names, const bool *kept)
{
    struct umt_sorted_names sorted = {(char **)umt_calloc(names->count + 1, sizeof(char *)), 0,
                                      umt_calloc(names->count, sizeof(size_t))};
    size_t *order = umt_calloc(names->count, sizeof *order);
    for (size_t i = 0; i < names->count; i++) {
        sorted.places[i] = SIZE_MAX;
        if (!kept || kept[i])
            order[sorted.count++] = i;
    }
    qsort_r(order, sorted.count, sizeof *order, compare_by_name, (void *)names->names);
    for (size_t place = 0; place < sorted.count; place++) {
        sorted.places[order[place]] = place;
        sorted.names[place] = umt_strdup(names->names[order[place]]);
    }
    free(order);
    return sorted;
}

void umt_name_list_free(char **names)
{
    for (char **name = names; name && *name; name++)
        free(*name);
    free((void *)names);
}

void umt_print_name(const char *name, FILE *out)
{
    fprintf(out, "%s%s", *name && strchr("=+-@\"", *name) ? "'" : "", name);
}
