#include "workloads/multihit/saved_cover.h"

#include <inttypes.h>

#include "support/input.h"
#include "workloads/common/messages.h"
#include "workloads/common/names.h"
#include "workloads/common/reading.h"

static bool take_combination(struct cell cell, struct mh_saved_cover *saved)
{
    /* As umt_print_name wrote it. */
    size_t guard = cell.length > 1 && *cell.chars == '\'' && strchr("=+-@\"", cell.chars[1]);
    char *list = umt_name_of(cell), *rest = list ? list + guard : NULL;
    uint32_t count = 0;
    for (char *gene; (gene = strsep(&rest, ",")); count++) {
        uint32_t number = umt_names_intern(&saved->genes, gene + strspn(gene, " "));
        umt_vec_push(&saved->members, number);
    }
    free(list);
    saved->hits = saved->hits ? saved->hits : count;
    return count == saved->hits && count >= 2 && count <= MH_MOST_HITS;
}

/* A spreadsheet may have saved the table again, with another delimiter. */
static bool find_genes_column(const char *line, cell_list *cells, char *delimiter, size_t *column)
{
    for (const char *tried = "\t;,"; *tried; tried++) {
        cells_split(line, strlen(line), *tried, cells);
        for (*column = 0; *column < cells->count; ++*column)
            if (cell_spells(cells->items[*column], "genes")) {
                *delimiter = *tried;
                return true;
            }
    }
    return false;
}

bool mh_saved_cover_read(const char *path, struct mh_saved_cover *saved, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, NULL, err);
    struct umt_text_line line;
    cell_list cells = {0};
    char delimiter = 0;
    size_t column = 0;
    int status = -1;
    while (input && (status = umt_input_line(input, &line, err)) > 0) {
        if (!delimiter) {
            find_genes_column(line.chars, &cells, &delimiter, &column);
            continue;
        }
        cells_split(line.chars, line.length, delimiter, &cells);
        if (strspn(line.chars, " \t;,") < line.length &&
            (column >= cells.count || !take_combination(cells.items[column], saved))) {
            umt_error_set(err,
                          "%s:%" PRIu64 ": expected from 2 to %d genes with commas between, as "
                          "many on every line",
                          path, line.number, MH_MOST_HITS);
            break;
        }
    }
    umt_vec_free(&cells);
    umt_input_close(input);
    return status == 0 &&
           (saved->members.count ||
            umt_fail(err,
                     "%s holds no combination under a header 'genes'; give a table that -o wrote",
                     path));
}

void mh_saved_cover_free(struct mh_saved_cover *saved)
{
    umt_names_free(&saved->genes);
    umt_vec_free(&saved->members);
}

struct mh_cover mh_saved_cover_apply(const struct mh_saved_cover *saved,
                                     const struct mh_cohort *cohort)
{
    uint32_t *places = umt_calloc(saved->genes.count, sizeof *places);
    struct umt_listing absent = {0};
    for (uint32_t gene = 0; gene < cohort->tumors.genes; gene++) {
        size_t number;
        if (!umt_names_find(&saved->genes, cohort->gene_names[gene], &number))
            continue;
        places[number] = gene;
        if (!mh_matrix_count(&cohort->tumors, gene) && !mh_matrix_count(&cohort->normals, gene))
            umt_list(&absent, "%.40s", cohort->gene_names[gene]);
    }
    char *names = umt_listing_take(&absent);
    if (*names)
        umt_warn("genes of the cover that no sample has: %s; do both name genes alike?", names);
    free(names);
    struct mh_cover cover =
        mh_cover_start(cohort, &(struct mh_method){.hits = saved->hits, .splice = true});
    for (size_t first = 0; first < saved->members.count; first += saved->hits) {
        uint32_t genes[MH_MOST_HITS];
        for (uint32_t hit = 0; hit < saved->hits; hit++)
            genes[hit] = places[saved->members.items[first + hit]];
        mh_cover_add(&cover, genes, 0);
    }
    free(places);
    return cover;
}
