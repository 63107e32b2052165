/* Reads mutations, a line at a time, as a MAF file may hold gigabytes. The first row shows which
 * of three forms the file has:
 *
 *     Hugo_Symbol ... Variant_Classification ... Tumor_Sample_Barcode     a header, as in MAF
 *     TP53 patient-7                                                      a list without one
 *     17 309 -1 55 254        a combined matrix: genes, samples, -1, tumours, normals; then a row
 *                             "GENE-NUMBER SAMPLE-NUMBER 0|1 GENE SAMPLE" for each pair, with the
 *                             tumours numbered first */
#include <inttypes.h>

#include "support/map.h"
#include "support/progress.h"
#include "workloads/common/input.h"
#include "workloads/multihit/cohort.h"
#include "workloads/table/cells.h"

#define NOWHERE UINT32_MAX

enum form { FORM_UNKNOWN, FORM_LIST, FORM_HEADED, FORM_COMBINED };
enum combined_head { HEAD_GENES, HEAD_SAMPLES, HEAD_MARK, HEAD_TUMORS, HEAD_NORMALS, HEAD_CELLS };
enum combined_row {
    ROW_GENE_NUMBER,
    ROW_SAMPLE_NUMBER,
    ROW_MUTATED,
    ROW_GENE,
    ROW_SAMPLE,
    ROW_CELLS
};

static const char *const gene_titles[] = {"Hugo_Symbol", "gene",        "genes",  "gene_id",
                                          "gene_name",   "gene_symbol", "symbol", NULL};
static const char *const sample_titles[] = {
    "Tumor_Sample_Barcode", "sample",  "samples",    "sample_id",
    "sample_name",          "patient", "patient_id", NULL};
static const char *const class_titles[] = {"Variant_Classification", NULL};
/* The classes that change the protein. */
static const char *const counted_classes[] = {"Missense_Mutation",      "Nonsense_Mutation",
                                              "Nonstop_Mutation",       "Splice_Site",
                                              "Translation_Start_Site", "Frame_Shift_Del",
                                              "Frame_Shift_Ins",        "In_Frame_Del",
                                              "In_Frame_Ins",           NULL};

_Static_assert(MH_MOST_GENES == MH_MOST_SAMPLES, "number_name has one limit for both");

struct mutation {
    uint32_t gene, sample; /* numbered in order of first sight */
};

/* The tumours, or the normals. */
struct side {
    struct umt_names samples;
    UMT_VEC(struct mutation) mutations;
};

struct findings {
    struct umt_names genes;
    struct side tumors, normals;
};

struct file {
    struct findings *findings;
    struct side *side;
    bool may_be_combined;
    enum form form;
    char delimiter;
    cell_list cells; /* of the current row */
    uint32_t gene_column, sample_column, class_column;
    uint64_t head[HEAD_CELLS], combined_rows;
};

static bool number_name(struct umt_names *names, struct cell cell, const char *kind,
                        uint32_t *number, struct umt_error *err)
{
    char *name = cell_name(cell);
    if (!name)
        return umt_fail(err, "the %s is missing; fill it in, or delete the row", kind);
    *number = umt_names_intern(names, name);
    free(name);
    if (names->count > MH_MOST_GENES)
        return umt_fail(err, "more than %d %ss cannot be read", MH_MOST_GENES, kind);
    return true;
}

static bool add_pair(struct file *file, struct side *side, bool mutated, struct umt_error *err)
{
    struct mutation mutation;
    const struct cell *cells = file->cells.items;
    if (!number_name(&file->findings->genes, cells[file->gene_column], "gene", &mutation.gene,
                     err) ||
        !number_name(&side->samples, cells[file->sample_column], "sample", &mutation.sample, err))
        return false;
    if (mutated)
        umt_vec_push(&side->mutations, mutation);
    return true;
}

static bool read_count(struct cell cell, uint64_t *count)
{
    double value;
    if (cell_read(cell, '.', &value) != CELL_VALUE || value < 0 || value > UINT32_MAX)
        return false;
    *count = (uint64_t)value;
    return (double)*count == value;
}

static bool read_combined_row(struct file *file, struct umt_error *err)
{
    uint64_t sample, mutated;
    const struct cell *cells = file->cells.items;
    if (file->cells.count != ROW_CELLS || !read_count(cells[ROW_SAMPLE_NUMBER], &sample) ||
        sample >= file->head[HEAD_SAMPLES] || !read_count(cells[ROW_MUTATED], &mutated))
        return umt_fail(err,
                        "expected 'GENE-NUMBER SAMPLE-NUMBER 0|1 GENE SAMPLE', with a sample "
                        "number below %" PRIu64,
                        file->head[HEAD_SAMPLES]);
    file->combined_rows++;
    struct findings *findings = file->findings;
    return add_pair(file, sample < file->head[HEAD_TUMORS] ? &findings->tumors : &findings->normals,
                    mutated > 0, err);
}

static bool read_headed_row(struct file *file, struct umt_error *err)
{
    size_t count = file->cells.count;
    bool classified = file->class_column != NOWHERE;
    if (file->gene_column >= count || file->sample_column >= count ||
        (classified && file->class_column >= count))
        return umt_fail(err, "the row has fewer cells than the header; is the file cut short?");
    const struct cell *cells = file->cells.items;
    if (classified && !cell_is_among(cells[file->class_column], counted_classes))
        return true;
    /* Files that were joined repeat their header. */
    if (cell_is_among(cells[file->gene_column], gene_titles) &&
        cell_is_among(cells[file->sample_column], sample_titles))
        return true;
    return add_pair(file, file->side, true, err);
}

static bool read_list_row(struct file *file, struct umt_error *err)
{
    if (file->cells.count != 2)
        return umt_fail(err, "expected 'GENE SAMPLE', or a first row that names the columns "
                             "Hugo_Symbol and Tumor_Sample_Barcode, or gene and sample");
    return add_pair(file, file->side, true, err);
}

/* An earlier title wins: a MAF file may have both Hugo_Symbol and Gene. */
static uint32_t find_column(const cell_list *cells, const char *const *titles)
{
    for (; *titles; titles++)
        for (uint32_t column = 0; column < cells->count; column++)
            if (cell_is_among(cells->items[column], (const char *const[]){*titles, NULL}))
                return column;
    return NOWHERE;
}

static bool read_combined_head(struct file *file)
{
    bool found = file->cells.count == HEAD_CELLS;
    for (int i = 0; found && i < HEAD_CELLS; i++)
        found = i == HEAD_MARK
                    ? cell_is_among(file->cells.items[i], (const char *const[]){"-1", NULL})
                    : read_count(file->cells.items[i], &file->head[i]);
    return found;
}

static bool read_first_row(struct file *file, struct umt_error *err)
{
    file->gene_column = find_column(&file->cells, gene_titles);
    file->sample_column = find_column(&file->cells, sample_titles);
    file->class_column = find_column(&file->cells, class_titles);
    if (file->gene_column != NOWHERE && file->sample_column != NOWHERE) {
        file->form = FORM_HEADED;
        return true;
    }
    file->form = read_combined_head(file) ? FORM_COMBINED : FORM_LIST;
    file->gene_column = file->form == FORM_LIST ? 0 : ROW_GENE;
    file->sample_column = file->form == FORM_LIST ? 1 : ROW_SAMPLE;
    if (file->form == FORM_LIST)
        return read_list_row(file, err);
    if (!file->may_be_combined)
        return umt_fail(err, "a combined matrix holds tumours and normals; give it as --tumor, "
                             "without --normal");
    return mh_cohort_fits(file->head[HEAD_GENES], file->head[HEAD_TUMORS], file->head[HEAD_NORMALS],
                          err);
}

static char delimiter_of(const char *line)
{
    for (const char *delimiter = "\t;,|"; *delimiter; delimiter++) {
        const char *at = strchr(line, *delimiter);
        if (at && at[strspn(at, " \t")])
            return *delimiter;
    }
    return ' ';
}

static bool read_line(struct file *file, struct umt_line line, struct umt_error *err)
{
    const char *start = line.chars + strspn(line.chars, " \t\"");
    if (*start == '#' || (line.number == 1 && !strncmp(start, "sep=", 4)))
        return true;
    if (file->form == FORM_UNKNOWN)
        file->delimiter = delimiter_of(start);
    cell_list *cells = &file->cells;
    cells_split(line.chars, line.length, file->delimiter, cells);
    while (cells->count > 0 && cells->items[cells->count - 1].length == 0)
        cells->count--;
    if (cells->count == 0)
        return true;
    switch (file->form) {
    case FORM_UNKNOWN:
        return read_first_row(file, err);
    case FORM_LIST:
        return read_list_row(file, err);
    case FORM_HEADED:
        return read_headed_row(file, err);
    default:
        return read_combined_row(file, err);
    }
}

static bool check_whole(const struct file *file, const char *path, struct umt_error *err)
{
    const uint64_t *head = file->head;
    const struct findings *findings = file->findings;
    if (file->form == FORM_COMBINED &&
        (file->combined_rows != head[HEAD_GENES] * head[HEAD_SAMPLES] ||
         findings->tumors.samples.count != head[HEAD_TUMORS] ||
         findings->normals.samples.count != head[HEAD_NORMALS]))
        return umt_fail(err,
                        "%s has %" PRIu64 " rows, for %zu tumours and %zu normals, which is "
                        "not what its first line says; is the file cut short?",
                        path, file->combined_rows, findings->tumors.samples.count,
                        findings->normals.samples.count);
    bool classified = file->form == FORM_HEADED && file->class_column != NOWHERE;
    if (file->side->mutations.count == 0)
        return umt_fail(err, "%s holds no mutation%s; is this the right file?", path,
                        classified ? " of a class that counts, such as Missense_Mutation" : "");
    return true;
}

static bool read_file(const char *path, struct file file, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, err);
    if (!input)
        return false;
    struct umt_progress bar = umt_progress_start("reading mutations");
    struct umt_line line;
    int status;
    while ((status = umt_input_line(input, &line, err)) > 0) {
        if (!read_line(&file, line, err)) {
            umt_error_set(err, "%s:%" PRIu64 ": %s", path, line.number, err->message);
            break;
        }
        if (line.number % 4096 == 0)
            umt_progress_update(&bar, umt_input_share_read(input));
    }
    umt_progress_finish(&bar);
    umt_input_close(input);
    bool ok = status == 0 && check_whole(&file, path, err);
    umt_vec_free(&file.cells);
    return ok;
}

static int compare_by_name(const void *a, const void *b, void *names)
{
    return strcmp(((char **)names)[*(const uint32_t *)a], ((char **)names)[*(const uint32_t *)b]);
}

/* Each name's place in byte order, among the `kept` (NULL: all); NOWHERE for the others. */
static uint32_t *places_by_name(const struct umt_names *names, const bool *kept, uint32_t *count)
{
    uint32_t *order = umt_calloc(names->count, sizeof *order);
    uint32_t *places = umt_calloc(names->count, sizeof *places);
    for (size_t i = 0; i < names->count; i++)
        order[i] = i;
    qsort_r(order, names->count, sizeof *order, compare_by_name, (void *)names->names);
    *count = 0;
    for (size_t i = 0; i < names->count; i++)
        places[order[i]] = !kept || kept[order[i]] ? (*count)++ : NOWHERE;
    free(order);
    return places;
}

static struct mh_matrix pack(const struct side *side, const uint32_t *gene_places, uint32_t genes)
{
    uint32_t samples, *sample_places = places_by_name(&side->samples, NULL, &samples);
    struct mh_matrix matrix = mh_matrix_new(genes, samples);
    for (size_t i = 0; i < side->mutations.count; i++) {
        struct mutation mutation = side->mutations.items[i];
        if (gene_places[mutation.gene] != NOWHERE)
            mh_matrix_set(&matrix, gene_places[mutation.gene], sample_places[mutation.sample]);
    }
    free(sample_places);
    return matrix;
}

static bool build_cohort(const struct findings *findings, struct mh_cohort *cohort,
                         struct umt_error *err)
{
    bool *in_tumors = umt_calloc(findings->genes.count, sizeof *in_tumors);
    for (size_t i = 0; i < findings->tumors.mutations.count; i++)
        in_tumors[findings->tumors.mutations.items[i].gene] = true;
    uint32_t genes, *places = places_by_name(&findings->genes, in_tumors, &genes);
    bool fits =
        mh_cohort_fits(genes, findings->tumors.samples.count, findings->normals.samples.count, err);
    if (fits) {
        cohort->gene_names = (char **)umt_calloc(genes, sizeof *cohort->gene_names);
        for (size_t gene = 0; gene < findings->genes.count; gene++)
            if (in_tumors[gene])
                cohort->gene_names[places[gene]] = umt_strdup(findings->genes.names[gene]);
        cohort->tumors = pack(&findings->tumors, places, genes);
        cohort->normals = pack(&findings->normals, places, genes);
    }
    free(places);
    free(in_tumors);
    return fits;
}

static void side_free(struct side *side)
{
    umt_names_free(&side->samples);
    umt_vec_free(&side->mutations);
}

bool mh_cohort_read(const char *tumor_path, const char *normal_path, struct mh_cohort *cohort,
                    struct umt_error *err)
{
    struct findings findings = {0};
    struct file tumors = {&findings, &findings.tumors, .may_be_combined = !normal_path};
    struct file normals = {&findings, &findings.normals, .may_be_combined = false};
    bool ok = read_file(tumor_path, tumors, err) &&
              (!normal_path || read_file(normal_path, normals, err)) &&
              build_cohort(&findings, cohort, err);
    umt_names_free(&findings.genes);
    side_free(&findings.tumors);
    side_free(&findings.normals);
    return ok;
}
