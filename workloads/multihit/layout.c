#include "workloads/multihit/layout.h"

#include <inttypes.h>

#include "support/numbers.h"

#define DELIMITERS "\t;,|" /* by preference; or else spaces */
#define MOST_TITLES 8      /* rows above a header */
#define LEAST_COMPARED_ROWS 4

/* An earlier title wins: a MAF file may have both Hugo_Symbol and Gene. */
static const char *const role_titles[MH_ROLES][20] = {
    [MH_GENE] = {"Hugo_Symbol", "gene", "genes", "gene_id", "gene_name", "gene_symbol", "symbol",
                 "hgnc", "hgnc_symbol", "hugo", "Gene_refGene", "ensembl_gene_id", "gene_affected"},
    [MH_SAMPLE] = {"Tumor_Sample_Barcode", "sample", "samples", "sample_id", "sample_name",
                   "patient", "patient_id", "case", "case_id", "donor", "donor_id", "icgc_donor_id",
                   "barcode", "subject", "subject_id", "tumor", "tumour", "tumor_id"},
    [MH_CLASS] = {"Variant_Classification", "effect", "consequence", "consequence_type",
                  "mutation_type", "mutation_class", "mutation_description", "ExonicFunc_refGene"},
    [MH_FLAG] = {"mutated", "is_mutated", "mutant", "has_mutation"},
};

struct survey {
    const struct umt_text_line *rows;
    size_t count;
    const struct mh_read_opts *opts;
    struct mh_layout *layout;
    cell_list cells; /* of the row at hand */
};

bool mh_is_comment(const char *line)
{
    line += strspn(line, " \t\"");
    return *line == '#' && !cell_begins_with_error(line);
}

bool mh_read_count(struct cell cell, uint64_t *count)
{
    double value;
    if (cell_read(cell, '.', &value) != CELL_VALUE || value < 0 || value > UINT32_MAX)
        return false;
    *count = (uint64_t)value;
    return (double)*count == value;
}

void mh_layout_split(const struct mh_layout *layout, const char *line, cell_list *cells)
{
    cells_split(line, strlen(line), layout->delimiter, cells);
    cells_drop_empty_end(cells);
}

static char delimiter_of(const char *line)
{
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        const char *at = strchr(line + strspn(line, " \t"), *delimiter);
        if (at && at[strspn(at, " \t")])
            return *delimiter;
    }
    return ' ';
}

/* By the row's own delimiter, and without the # that some headers begin with. */
static void split_heading(struct survey *survey, size_t row, cell_list *cells)
{
    const char *line = survey->rows[row].chars;
    survey->layout->delimiter = delimiter_of(line);
    mh_layout_split(survey->layout, line + (*line == '#'), cells);
}

static size_t find_role(const cell_list *titles, enum mh_role role)
{
    return umt_find_title(titles, role_titles[role]);
}

static bool read_combined_head(struct survey *survey)
{
    bool found = survey->cells.count == MH_HEAD_CELLS;
    for (int i = 0; found && i < MH_HEAD_CELLS; i++)
        found = i == MH_HEAD_MARK ? cell_is(survey->cells.items[i], "-1")
                                  : mh_read_count(survey->cells.items[i], &survey->layout->head[i]);
    return survey->layout->is_combined = found;
}

static bool is_skipped(const struct survey *survey, size_t row)
{
    return survey->opts->text.comments != UMT_NO && mh_is_comment(survey->rows[row].chars);
}

/* The row that names both gene and sample, or opens a combined matrix; or `count`. A comment can
 * be that only just above the data, and if no other row is. */
static size_t find_known_header(struct survey *survey)
{
    size_t found = survey->count;
    for (size_t row = 0, titles = 0; row < survey->count && titles <= MOST_TITLES; row++) {
        split_heading(survey, row, &survey->cells);
        bool names_both = survey->opts->text.header != UMT_NO &&
                          find_role(&survey->cells, MH_GENE) != UMT_NO_COLUMN &&
                          find_role(&survey->cells, MH_SAMPLE) != UMT_NO_COLUMN;
        if (!is_skipped(survey, row) && (names_both || read_combined_head(survey)))
            return row;
        size_t width = survey->cells.count;
        if (names_both && !titles && row + 1 < survey->count && !is_skipped(survey, row + 1)) {
            mh_layout_split(survey->layout, survey->rows[row + 1].chars, &survey->cells);
            found = survey->cells.count == width ? row : found;
        }
        titles += !is_skipped(survey, row);
    }
    return found;
}

/* Whether the row holds words that no later one repeats, above a column of numbered names. */
static bool may_be_header(struct survey *survey, size_t row, const cell_list *first)
{
    bool numbered[2] = {true, true};
    size_t compared = 0;
    if (first->count < 2 || cell_has_digit(first->items[0]) || cell_has_digit(first->items[1]))
        return false;
    while (++row < survey->count) {
        mh_layout_split(survey->layout, survey->rows[row].chars, &survey->cells);
        if (is_skipped(survey, row) || survey->cells.count < 2)
            continue;
        compared++;
        for (size_t i = 0; i < 2; i++)
            numbered[i] &= cell_has_digit(survey->cells.items[i]);
    }
    return compared >= LEAST_COMPARED_ROWS && (numbered[0] || numbered[1]);
}

/* A lone sample may be called "tumor". */
static bool has_known_title(struct survey *survey, size_t row, const cell_list *first)
{
    size_t sample = find_role(first, MH_SAMPLE);
    if (sample == UMT_NO_COLUMN || row + 1 == survey->count)
        return sample != UMT_NO_COLUMN || find_role(first, MH_GENE) != UMT_NO_COLUMN;
    mh_layout_split(survey->layout, survey->rows[row + 1].chars, &survey->cells);
    return sample >= survey->cells.count ||
           !cells_equal(survey->cells.items[sample], first->items[sample]);
}

/* Without a known header, the first row is one if it has any known title, or V1 and V2. */
static bool judge_first_row(struct survey *survey, struct umt_error *err)
{
    struct mh_layout *layout = survey->layout;
    cell_list *titles = &layout->titles;
    size_t row = 0;
    while (row + 1 < survey->count && is_skipped(survey, row))
        row++;
    split_heading(survey, row, titles);
    int has_header = survey->opts->text.header;
    if (has_header == UMT_AUTO &&
        (has_known_title(survey, row, titles) || umt_are_numbered_titles(titles)))
        has_header = UMT_YES;
    if (has_header == UMT_AUTO && may_be_header(survey, row, titles))
        return umt_fail(err,
                        "line %" PRIu64 " may be a mutation, or name the columns; give "
                        "--%sheader no or --%sheader yes",
                        survey->rows[row].number, survey->opts->prefix, survey->opts->prefix);
    layout->width = titles->count;
    if (has_header == UMT_YES)
        layout->first_row = row + 1;
    else
        titles->count = 0;
    return true;
}

/* R's write.table puts no title over the row numbers. */
static void add_missing_title(struct survey *survey)
{
    struct mh_layout *layout = survey->layout;
    if (!layout->titles.count || layout->first_row == survey->count)
        return;
    mh_layout_split(layout, survey->rows[layout->first_row].chars, &survey->cells);
    if (survey->cells.count == layout->titles.count + 1 && cell_is_whole(survey->cells.items[0]))
        umt_vec_insert(&layout->titles, 0, (struct cell){.chars = ""});
    layout->width = layout->titles.count;
}

static bool looks_like_gene(struct cell cell)
{
    static const char *const often_mutated[] = {"TP53", "KRAS", "TTN",  "PIK3CA", "MUC16", "APC",
                                                "BRAF", "PTEN", "EGFR", "IDH1",   NULL};
    return !strncmp(cell.chars, "ENSG0", 5) || cell_is_among(cell, often_mutated);
}

/* Without titles the gene comes first, unless the rows suggest otherwise. */
static bool check_order(struct survey *survey, size_t gene, struct umt_error *err)
{
    for (size_t row = survey->layout->first_row; row < survey->count; row++) {
        mh_layout_split(survey->layout, survey->rows[row].chars, &survey->cells);
        const struct cell *cells = survey->cells.items;
        if (!is_skipped(survey, row) && survey->cells.count == gene + 2 &&
            (!strncmp(cells[gene].chars, "TCGA-", 5) || looks_like_gene(cells[gene + 1])))
            return umt_fail(err,
                            "line %" PRIu64 " seems to have the sample before the gene; give "
                            "--%scolumns %zu,%zu if so, or else --%scolumns %zu,%zu",
                            survey->rows[row].number, survey->opts->prefix, gene + 2, gene + 1,
                            survey->opts->prefix, gene + 1, gene + 2);
    }
    return true;
}

static bool find_columns(struct survey *survey, struct umt_error *err)
{
    struct mh_layout *layout = survey->layout;
    const cell_list *titles = &layout->titles;
    size_t *places = layout->places;
    if (survey->opts->columns)
        return umt_find_columns(titles, layout->width, survey->opts->columns, 2, 3, places, err);
    for (enum mh_role role = 0; role < MH_ROLES; role++)
        places[role] = find_role(titles, role);
    if (places[MH_GENE] != UMT_NO_COLUMN && places[MH_SAMPLE] != UMT_NO_COLUMN)
        return true;
    size_t first = titles->count == 3 && umt_is_untitled(titles->items[0]);
    if (layout->width != first + 2)
        return umt_fail(err,
                        "expected 'GENE SAMPLE', or a first row that names the columns "
                        "Hugo_Symbol and Tumor_Sample_Barcode, or gene and sample; or else "
                        "give --%scolumns GENE,SAMPLE",
                        survey->opts->prefix);
    bool is_titled = places[MH_GENE] != UMT_NO_COLUMN || places[MH_SAMPLE] != UMT_NO_COLUMN;
    bool reversed = places[MH_GENE] == first + 1 || places[MH_SAMPLE] == first;
    places[MH_GENE] = first + reversed;
    places[MH_SAMPLE] = first + !reversed;
    return is_titled || check_order(survey, first, err);
}

static bool survey_rows(struct survey *survey, struct umt_error *err)
{
    struct mh_layout *layout = survey->layout;
    size_t header = find_known_header(survey);
    if (header < survey->count) {
        split_heading(survey, header, &layout->titles);
        layout->first_row = header + 1;
        layout->width = layout->titles.count;
    } else if (!judge_first_row(survey, err)) {
        return false;
    }
    if (layout->first_row)
        layout->header_line = survey->rows[layout->first_row - 1].number;
    if (layout->is_combined) {
        layout->titles.count = 0;
        memcpy(layout->places, (size_t[]){3, 4, UMT_NO_COLUMN, 2}, sizeof layout->places);
        return true;
    }
    add_missing_title(survey);
    return find_columns(survey, err);
}

bool mh_layout_find(const struct umt_text_line *rows, size_t count, const struct mh_read_opts *opts,
                    struct mh_layout *layout, struct umt_error *err)
{
    struct survey survey = {rows, count, opts, layout, {0}};
    layout->places[MH_CLASS] = layout->places[MH_FLAG] = UMT_NO_COLUMN;
    bool ok = count ? survey_rows(&survey, err)
                    : umt_fail(err, "it holds no mutation; is this the right file?");
    umt_vec_free(&survey.cells);
    return ok;
}
