#include "workloads/common/reading.h"

#include <ctype.h>
#include <stdarg.h>
#include <strings.h>

#include "support/map.h"
#include "support/numbers.h"
#include "workloads/common/messages.h"

#define LISTED_ITEMS 10
#define QUOTED_CHARS 40

static UMT_VEC(char *) notes;

void umt_list(struct umt_listing *listing, const char *format, ...)
{
    if (++listing->count > LISTED_ITEMS)
        return;
    char item[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    umt_text_printf(&listing->text, "%s%s", listing->count > 1 ? ", " : "", item);
}

void umt_list_column(struct umt_listing *listing, const cell_list *header, size_t column)
{
    char *title = column < header->count ? cell_name(header->items[column]) : NULL;
    if (title)
        umt_list(listing, "%zu (%.*s)", column + 1, QUOTED_CHARS, title);
    else
        umt_list(listing, "%zu", column + 1);
    free(title);
}

char *umt_listing_take(struct umt_listing *listing)
{
    umt_text_append(&listing->text, "", 0);
    if (listing->count > LISTED_ITEMS)
        umt_text_printf(&listing->text, " and %zu more", listing->count - LISTED_ITEMS);
    char *text = listing->text.chars;
    *listing = (struct umt_listing){0};
    return text;
}

void umt_note(const char *path, const char *format, ...)
{
    struct umt_error note;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.message, sizeof note.message, format, arguments);
    va_end(arguments);
    umt_vec_push(&notes, umt_format("%s: %s", path, note.message));
}

void umt_note_listing(const char *path, const char *what, struct umt_listing *listing)
{
    char *items = umt_listing_take(listing);
    if (*items)
        umt_note(path, "%s %s", what, items);
    free(items);
}

void umt_notes_forget(void)
{
    umt_vec_each (note, &notes)
        free(*note);
    umt_vec_free(&notes);
}

void umt_notes_print(FILE *out)
{
    for (size_t i = 0; i < notes.count; i++)
        fprintf(out, "%s%s\n", i ? "" : "\n", notes.items[i]);
    umt_notes_forget();
}

void umt_notes_json(struct umt_json *json)
{
    umt_json_array(json, "input");
    umt_vec_each (note, &notes)
        umt_json_string(json, NULL, *note);
    umt_json_end(json);
    umt_notes_forget();
}

static size_t count_matches(const cell_list *header, const char *wanted,
                            int (*compare)(const char *, const char *), size_t *column)
{
    size_t matches = 0;
    for (size_t i = 0; i < header->count; i++) {
        char *title = cell_name(header->items[i]);
        if (title && compare(title, wanted) == 0) {
            *column = i;
            matches++;
        }
        free(title);
    }
    return matches;
}

static void fail_unknown_column(const cell_list *header, size_t width, const char *wanted,
                                struct umt_error *err)
{
    struct umt_listing listing = {0};
    umt_vec_each (title, header)
        if (title->length)
            umt_list(&listing, "'%.*s'", (int)UMT_MIN(title->length, QUOTED_CHARS), title->chars);
    char *titles = umt_listing_take(&listing);
    umt_error_set(err, "it has no column '%s'; give a number from 1 to %zu%s%s", wanted, width,
                  *titles ? ", or one of " : "", titles);
    free(titles);
}

bool umt_find_column(const cell_list *header, size_t width, struct cell wanted, size_t *column,
                     struct umt_error *err)
{
    size_t number = cell_is_whole(wanted) ? strtoull(wanted.chars, NULL, 10) : 0;
    *column = number - 1;
    if (number && number <= width)
        return true;
    char *name = wanted.length ? cell_name(wanted) : umt_strdup("");
    size_t matches = count_matches(header, name, strcmp, column);
    if (!matches)
        matches = count_matches(header, name, strcasecmp, column);
    if (matches > 1)
        umt_error_set(err, "%zu columns are named '%s'; give the number of one, from 1", matches,
                      name);
    else if (!matches)
        fail_unknown_column(header, width, name, err);
    free(name);
    return matches == 1;
}

size_t umt_find_columns(const cell_list *header, size_t width, const char *list, size_t least,
                        size_t most, size_t *columns, struct umt_error *err)
{
    cell_list wanted = {0};
    cells_split(list, strlen(list), ',', &wanted);
    size_t count = wanted.count;
    bool ok = (count >= least && count <= most) ||
              umt_fail(err, "--columns takes from %zu to %zu columns, as in 2,3", least, most);
    for (size_t i = 0; ok && i < count; i++) {
        ok = umt_find_column(header, width, wanted.items[i], &columns[i], err);
        for (size_t before = 0; ok && before < i; before++)
            ok = columns[before] != columns[i] || umt_fail(err, "--columns names a column twice");
    }
    umt_vec_free(&wanted);
    return ok ? count : 0;
}

bool umt_is_untitled(struct cell title)
{
    return cell_is_among(title,
                         (const char *const[]){"", "Unnamed: 0", "Unnamed: 0.1", "...1", NULL});
}

bool umt_are_numbered_titles(const cell_list *titles)
{
    size_t first = titles->count && umt_is_untitled(titles->items[0]);
    if (titles->count < first + 2)
        return false;
    char letter = *titles->items[first].chars;
    for (size_t i = first; i < titles->count; i++) {
        char wanted[32];
        int length = letter == 'V' || letter == 'X'
                         ? snprintf(wanted, sizeof wanted, "%c%zu", letter, i - first + 1)
                         : snprintf(wanted, sizeof wanted, "%zu", i - first);
        if (!cells_equal(titles->items[i], (struct cell){wanted, length, false}))
            return false;
    }
    return true;
}

/* Equal hashes are taken for like names: a mistake would only add a warning. */
static uint64_t hash_loosely(const char *name)
{
    uint64_t hash = 0;
    for (; *name && strcmp(name, ".") != 0; name++)
        hash = umt_mix(hash + tolower((unsigned char)*name));
    return hash;
}

/* Returns whether it warned. */
static bool check_name(const char *path, const char *name, struct umt_map *seen)
{
    const char *like = umt_map_pointer(seen, hash_loosely(name));
    umt_map_put_pointer(seen, hash_loosely(name), (void *)name);
    if (!umt_is_utf8(name))
        umt_warn("%s: the name '%.60s' is not UTF-8; give the file's --encoding, such as CP1252",
                 path, name);
    else if (cell_kind((struct cell){name, strlen(name), false}) == CELL_MISSING ||
             cell_begins_with_error(name))
        umt_warn("%s: '%.60s' is taken for a name; if it stands for a missing one, fill that in",
                 path, name);
    else if (like && strcmp(like, name) != 0)
        umt_warn("%s: '%.60s' and '%.60s' are taken for two names; if they are one, spell it alike",
                 path, like, name);
    else
        return false;
    return true;
}

void umt_check_names(const char *path, char *const *names, size_t count)
{
    struct umt_map seen = {0};
    for (size_t i = 0; i < count; i++)
        if (names[i] && check_name(path, names[i], &seen))
            break;
    umt_map_free(&seen);
}

void umt_print_name(const char *name, FILE *out)
{
    fprintf(out, "%s%s", *name && strchr("=+-@\"", *name) ? "'" : "", name);
}
