#include "workloads/louvain/columns.h"

#include <string.h>
#include <strings.h>

static const char *const NAMES[COLUMN_ROLES][6] = {
    [COLUMN_FROM] = {"source", "from", "src", "node1", "u"},
    [COLUMN_TO] = {"target", "to", "dst", "node2", "v"},
    [COLUMN_WEIGHT] = {"weight", "value", "w"},
};

static char find_delimiter(struct line heading)
{
    for (const char *delimiter = "\t;,"; *delimiter; delimiter++)
        if (memchr(heading.at, *delimiter, heading.end - heading.at))
            return *delimiter;
    return ' ';
}

/* Unlike a field, a cell may be empty, and may hold anything in quotes. */
static struct line take_cell(struct line *line, char delimiter)
{
    while (delimiter == ' ' && line->at < line->end && *line->at == ' ')
        line->at++;
    struct line cell = {line->at, line->at, line->number, true};
    for (bool quoted = false; cell.end < line->end && (quoted || *cell.end != delimiter);)
        quoted ^= *cell.end++ == '"';
    line->at = cell.end + (cell.end < line->end);
    return cell;
}

static bool is_named(struct line cell, enum column_role role)
{
    has_field(&cell);
    size_t length = field_end(cell) - cell.at;
    for (const char *const *name = NAMES[role]; *name && count_fields(cell) == 1; name++)
        if (strlen(*name) == length && strncasecmp(cell.at, *name, length) == 0)
            return true;
    return false;
}

bool find_columns(struct line heading, struct columns *columns)
{
    *columns = (struct columns){.delimiter = find_delimiter(heading)};
    unsigned count = 0, *places = columns->places;
    while (heading.at < heading.end) {
        struct line cell = take_cell(&heading, columns->delimiter);
        count++;
        for (enum column_role role = 0; role < COLUMN_ROLES; role++)
            if (!places[role] && is_named(cell, role))
                places[role] = count;
    }
    bool is_plain = places[COLUMN_FROM] == 1 && places[COLUMN_TO] == 2 && count <= COLUMN_ROLES;
    return places[COLUMN_FROM] && places[COLUMN_TO] && !is_plain;
}

static bool read_cell(struct line cell, enum column_role role, bool ignored, struct entry *entry,
                      struct umt_error *err)
{
    bool good =
        role == COLUMN_WEIGHT
            ? take_weight(&cell, ignored, &entry->weight, err)
            : take_count(&cell, "a vertex", role == COLUMN_TO ? &entry->to : &entry->from, err);
    return good && (!has_field(&cell) ||
                    fail_at(err, cell.number, "the %s is more than one number", NAMES[role][0]));
}

bool read_columns(const struct columns *columns, struct line line, bool ignored,
                  struct entry *entry, struct umt_error *err)
{
    entry->weight = 1;
    for (enum column_role role = 0; role < COLUMN_ROLES; role++) {
        struct line rest = line, cell = {0};
        for (unsigned place = 1; place <= columns->places[role]; place++)
            cell = take_cell(&rest, columns->delimiter);
        /* Between commas, "1,015" in quotes might be either number, so it is refused. */
        cell.decimal_comma = columns->delimiter != ',';
        if (columns->places[role] && !read_cell(cell, role, ignored, entry, err))
            return false;
    }
    return true;
}
