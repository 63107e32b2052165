#include "workloads/multihit/mutations.h"

#include <ctype.h>
#include <inttypes.h>

#include "support/numbers.h"
#include "support/progress.h"
#include "workloads/common/input.h"
#include "workloads/common/workload.h"
#include "workloads/multihit/cohort.h"
#include "workloads/table/cells.h"

#define NOWHERE UINT32_MAX
#define DELIMITERS "\t;,|" /* by preference; or else spaces */
#define MOST_TITLES 8      /* rows above a header */

enum form { FORM_LIST, FORM_HEADED, FORM_COMBINED };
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
static const char *const summary_titles[] = {"total", "totals", "total:", "grand total", NULL};
/* The classes that change the protein. */
static const char *const counted_classes[] = {"Missense_Mutation",      "Nonsense_Mutation",
                                              "Nonstop_Mutation",       "Splice_Site",
                                              "Translation_Start_Site", "Frame_Shift_Del",
                                              "Frame_Shift_Ins",        "In_Frame_Del",
                                              "In_Frame_Ins",           NULL};

static const char *const harmless_classes[] = {
    "Silent",        "Intron",          "RNA", "IGR", "3'UTR", "5'UTR", "3'Flank", "5'Flank",
    "Splice_Region", "Targeted_Region", NULL};

_Static_assert(MH_MOST_GENES == MH_MOST_SAMPLES, "number_name has one limit for both");

struct layout {
    enum form form;
    uint32_t gene_column, sample_column, class_column;
};

struct file {
    const char *path;
    struct mh_mutations *found;
    struct mh_side *side;
    bool may_be_combined;
    struct layout layout;
    char delimiter;
    cell_list cells; /* of the current row */
    uint64_t head[HEAD_CELLS], combined_rows;
    uint64_t unknown_classes; /* rows that were left out for one */
};

/* Case and the marks between words do not matter: "Hugo symbol" spells Hugo_Symbol. */
static bool spells(struct cell cell, const char *word)
{
    for (size_t i = 0; i < cell.length; i++) {
        if (strchr(" _.-", cell.chars[i]))
            continue;
        word += *word == '_';
        if (tolower((unsigned char)cell.chars[i]) != tolower(*word++))
            return false;
    }
    return *word == '\0';
}

static bool spells_any(struct cell cell, const char *const *words)
{
    while (*words && !spells(cell, *words))
        words++;
    return *words != NULL;
}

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

static bool add_pair(struct file *file, struct mh_side *side, bool mutated, struct umt_error *err)
{
    struct mh_mutation mutation;
    const struct cell *cells = file->cells.items;
    if (!number_name(&file->found->genes, cells[file->layout.gene_column], "gene", &mutation.gene,
                     err) ||
        !number_name(&side->samples, cells[file->layout.sample_column], "sample", &mutation.sample,
                     err))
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
    struct mh_mutations *found = file->found;
    return add_pair(file, sample < file->head[HEAD_TUMORS] ? &found->tumors : &found->normals,
                    mutated > 0, err);
}

static bool read_headed_row(struct file *file, struct umt_error *err)
{
    size_t count = file->cells.count;
    bool classified = file->layout.class_column != NOWHERE;
    if (file->layout.gene_column >= count || file->layout.sample_column >= count ||
        (classified && file->layout.class_column >= count))
        return umt_fail(err, "the row ends before its gene, sample or class; is a cell empty, does "
                             "one hold a line break, or is the file cut short?");
    const struct cell *cells = file->cells.items;
    if (classified && !spells_any(cells[file->layout.class_column], counted_classes)) {
        file->unknown_classes += !spells_any(cells[file->layout.class_column], harmless_classes);
        return true;
    }
    /* Files that were joined repeat their header. */
    if (spells_any(cells[file->layout.gene_column], gene_titles) &&
        spells_any(cells[file->layout.sample_column], sample_titles))
        return true;
    return add_pair(file, file->side, true, err);
}

static bool read_list_row(struct file *file, struct umt_error *err)
{
    if (file->cells.count != 2)
        return umt_fail(err, "expected 'GENE SAMPLE', or a first row that names the columns "
                             "Hugo_Symbol and Tumor_Sample_Barcode, or gene and sample");
    /* A header of which only one title is known. */
    const struct cell *cells = file->cells.items;
    bool first_row = file->side->mutations.count == 0;
    if (first_row && (spells_any(cells[0], sample_titles) || spells_any(cells[1], gene_titles))) {
        file->layout = (struct layout){FORM_LIST, 1, 0, NOWHERE};
        return true;
    }
    if (first_row && (spells_any(cells[0], gene_titles) || spells_any(cells[1], sample_titles)))
        return true;
    return add_pair(file, file->side, true, err);
}

/* An earlier title wins: a MAF file may have both Hugo_Symbol and Gene. */
static uint32_t find_column(const cell_list *cells, const char *const *titles)
{
    for (; *titles; titles++)
        for (uint32_t column = 0; column < cells->count; column++)
            if (spells(cells->items[column], *titles))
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

/* Whether the current row is a header, or opens a combined matrix. If so, takes its form. */
static bool read_head(struct file *file)
{
    uint32_t gene_column = find_column(&file->cells, gene_titles);
    uint32_t sample_column = find_column(&file->cells, sample_titles);
    if (gene_column != NOWHERE && sample_column != NOWHERE)
        file->layout = (struct layout){FORM_HEADED, gene_column, sample_column,
                                       find_column(&file->cells, class_titles)};
    else if (read_combined_head(file))
        file->layout = (struct layout){FORM_COMBINED, ROW_GENE, ROW_SAMPLE, NOWHERE};
    return file->layout.form != FORM_LIST;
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

static void split(struct file *file, const struct umt_line *line)
{
    cell_list *cells = &file->cells;
    cells_split(line->chars, line->length, file->delimiter, cells);
    while (cells->count > 0 && cells->items[cells->count - 1].length == 0)
        cells->count--;
}

static bool read_row(struct file *file, const struct umt_line *line, struct umt_error *err)
{
    static bool (*const readers[])(struct file *, struct umt_error *) = {
        [FORM_LIST] = read_list_row,
        [FORM_HEADED] = read_headed_row,
        [FORM_COMBINED] = read_combined_row,
    };
    split(file, line);
    if (file->cells.count > 0 && cell_is_among(file->cells.items[0], summary_titles))
        return true;
    return readers[file->layout.form](file, err) ||
           umt_fail(err, "%s:%" PRIu64 ": %s", file->path, line->number, err->message);
}

/* As umt_input_line, but passes over comments, Markdown's fences, rows without a word, and Excel's
 * note of its delimiter. */
static int next_row(struct umt_input *input, struct umt_line *line, struct umt_error *err)
{
    int status;
    while ((status = umt_input_line(input, line, err)) > 0) {
        const char *start = line->chars + strspn(line->chars, " \t\"");
        if (!strchr("#`", *start) && start[strspn(start, " \"-" DELIMITERS)] &&
            (line->number > 1 || strncmp(start, "sep=", 4) != 0))
            break;
    }
    return status;
}

/* Reads up to the head, and drops the titles above it. If none comes, those rows begin a list. */
static bool read_opening(struct file *file, struct umt_input *input, struct umt_error *err)
{
    struct umt_line rows[MOST_TITLES + 1], line;
    size_t count = 0;
    int status = 0;
    while (count < UMT_COUNT(rows) && (status = next_row(input, &line, err)) > 0) {
        file->delimiter = delimiter_of(line.chars);
        split(file, &line);
        if (read_head(file))
            break;
        rows[count++] = (struct umt_line){umt_strdup(line.chars), line.length, line.number};
    }
    bool ok = status >= 0;
    for (size_t i = 0; i < count; i++) {
        ok = ok && (file->layout.form != FORM_LIST || read_row(file, &rows[i], err));
        free(rows[i].chars);
    }
    return ok;
}

static bool check_combined_head(const struct file *file, struct umt_error *err)
{
    const uint64_t *head = file->head;
    if (!file->may_be_combined)
        return umt_fail(err,
                        "%s is a combined matrix, of tumours and normals; give it as --tumor, "
                        "without --normal",
                        file->path);
    return mh_cohort_fits(head[HEAD_GENES], head[HEAD_TUMORS], head[HEAD_NORMALS], err) ||
           umt_fail(err, "%s: %s", file->path, err->message);
}

static bool read_rest(struct file *file, struct umt_input *input, struct umt_error *err)
{
    struct umt_progress bar = umt_progress_start("reading mutations");
    struct umt_line line;
    int status;
    while ((status = next_row(input, &line, err)) > 0 && read_row(file, &line, err))
        if (line.number % 4096 == 0)
            umt_progress_update(&bar, umt_input_share_read(input));
    umt_progress_finish(&bar);
    return status == 0;
}

static bool check_whole(const struct file *file, struct umt_error *err)
{
    const char *path = file->path;
    const uint64_t *head = file->head;
    const struct mh_mutations *found = file->found;
    if (file->layout.form == FORM_COMBINED &&
        (file->combined_rows != head[HEAD_GENES] * head[HEAD_SAMPLES] ||
         found->tumors.samples.count != head[HEAD_TUMORS] ||
         found->normals.samples.count != head[HEAD_NORMALS]))
        return umt_fail(err,
                        "%s has %" PRIu64 " rows, for %zu tumours and %zu normals, which is "
                        "not what its first line says; is the file cut short?",
                        path, file->combined_rows, found->tumors.samples.count,
                        found->normals.samples.count);
    bool classified = file->layout.form == FORM_HEADED && file->layout.class_column != NOWHERE;
    if (file->side->mutations.count == 0)
        return umt_fail(err, "%s holds no mutation%s; is this the right file?", path,
                        classified ? " of a class that counts, such as Missense_Mutation" : "");
    return true;
}

bool mh_mutations_read(const char *path, struct mh_mutations *found, struct mh_side *side,
                       bool may_be_combined, struct umt_error *err)
{
    struct file file = {path, found, side, may_be_combined, .layout = {FORM_LIST, 0, 1, NOWHERE}};
    struct umt_input *input = umt_input_open(path, err);
    bool ok = input && read_opening(&file, input, err) &&
              (file.layout.form != FORM_COMBINED || check_combined_head(&file, err)) &&
              read_rest(&file, input, err) && check_whole(&file, err);
    if (ok && file.unknown_classes)
        umt_warn("%s: rows left out for an unknown Variant_Classification: %" PRIu64 "; to count "
                 "them, give them a class such as Missense_Mutation",
                 path, file.unknown_classes);
    umt_input_close(input);
    umt_vec_free(&file.cells);
    return ok;
}
