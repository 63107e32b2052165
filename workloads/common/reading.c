#include "workloads/common/reading.h"

#include <stdarg.h>

#define LISTED_ITEMS 10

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
    char *title = cell_name(cells_at(header, column));
    if (title)
        umt_list(listing, "%zu (%.*s)", column + 1, UMT_QUOTED_CHARS, title);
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
