#include "workloads/common/titles.h"

#include "support/numbers.h"
#include "workloads/common/names.h"

size_t umt_find_title(const cell_list *header, const char *const *words)
{
    for (; *words; words++)
        for (size_t column = 0; column < header->count; column++)
            if (cell_spells(header->items[column], *words))
                return column;
    return UMT_NO_COLUMN;
}

static size_t count_matches(const cell_list *header, const char *wanted, bool exactly,
                            size_t *column)
{
    size_t matches = 0;
    for (size_t i = 0; i < header->count; i++) {
        char *title = umt_name_of(header->items[i]);
        if (title && (exactly ? !strcmp(title, wanted) : umt_names_alike(title, wanted))) {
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
            umt_list(&listing, "'%.*s'", (int)UMT_MIN(title->length, UMT_QUOTED_CHARS),
                     title->chars);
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
    char *name = wanted.length ? umt_name_of(wanted) : umt_strdup("");
    size_t matches = count_matches(header, name, true, column);
    if (!matches)
        matches = count_matches(header, name, false, column);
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
