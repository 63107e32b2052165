#include "workloads/multihit/mutations.h"

#include <inttypes.h>

#include "support/numbers.h"
#include "support/progress.h"
#include "workloads/common/messages.h"
#include "workloads/common/names.h"
#include "workloads/multihit/classes.h"
#include "workloads/multihit/cohort.h"

#define COMBINED_SAMPLE_NUMBER 1 /* its column */

_Static_assert(MH_MOST_GENES == MH_MOST_SAMPLES, "number_name has one limit for both");

/* What a column that is not read has held, in a file with no column of classes or flags. */
struct unread_column {
    bool has_no, has_other; /* a 0, false or WT; anything that is no flag */
    bool has_harmless_class;
};

struct file {
    const char *path;
    const struct mh_read_opts *opts;
    struct mh_mutations *found;
    struct mh_side *side;
    struct mh_layout layout;
    cell_list cells, genes, chosen_classes;
    struct unread_column *unread; /* by column; NULL if none can be in doubt */
    uint64_t rows[MH_UNKNOWN + 1], nameless_rows, rows_of_several, comments;
    struct umt_names unknown_classes;
};

static bool number_name(struct umt_names *names, struct cell cell, const char *kind,
                        uint32_t *number, struct umt_error *err)
{
    char *name = umt_name_of(cell);
    if (!name)
        return umt_fail(err, "the %s is missing; fill it in, or delete the row", kind);
    *number = umt_names_intern(names, name);
    free(name);
    if (names->count > MH_MOST_GENES)
        return umt_fail(err, "more than %d %ss cannot be read", MH_MOST_GENES, kind);
    return true;
}

static struct cell cell_of(const struct file *file, enum mh_role role)
{
    return cells_at(&file->cells, file->layout.places[role]);
}

/* MAF writes Unknown for a mutation between genes. */
static bool is_nameless(struct cell cell)
{
    return cell_kind(cell) == CELL_MISSING || cell_begins_with_error(cell.chars) ||
           cell_spells(cell, "Unknown");
}

static bool add_pair(struct file *file, struct mh_side *side, enum mh_verdict verdict,
                     struct umt_error *err)
{
    struct mh_mutation mutation;
    struct cell gene = cell_of(file, MH_GENE), sample = cell_of(file, MH_SAMPLE);
    bool nameless = !file->layout.is_combined && (is_nameless(gene) || is_nameless(sample));
    ++*(nameless ? &file->nameless_rows : &file->rows[verdict]);
    if (nameless)
        return true;
    if (!number_name(&side->samples, sample, "sample", &mutation.sample, err))
        return false;
    /* A cell may list genes: those of a sample, or those that overlap at a mutation. */
    cells_split(gene.chars, gene.length, memchr(gene.chars, ';', gene.length) ? ';' : ',',
                &file->genes);
    cells_drop_empty_end(&file->genes);
    file->rows_of_several += file->genes.count > 1;
    for (size_t i = 0; i < UMT_MAX(file->genes.count, 1); i++) {
        if (!number_name(&file->found->genes, cells_at(&file->genes, i), "gene", &mutation.gene,
                         err))
            return false;
        if (verdict == MH_COUNTS)
            umt_vec_push(&side->mutations, mutation);
    }
    return true;
}

static bool read_combined_row(struct file *file, struct umt_error *err)
{
    uint64_t sample, mutated;
    const uint64_t *head = file->layout.head;
    if (file->cells.count != MH_HEAD_CELLS ||
        !mh_read_count(file->cells.items[COMBINED_SAMPLE_NUMBER], &sample) ||
        sample >= head[MH_HEAD_SAMPLES] || !mh_read_count(cell_of(file, MH_FLAG), &mutated))
        return umt_fail(err,
                        "expected 'GENE-NUMBER SAMPLE-NUMBER 0|1 GENE SAMPLE', with a sample "
                        "number below %" PRIu64,
                        head[MH_HEAD_SAMPLES]);
    struct mh_mutations *found = file->found;
    return add_pair(file, sample < head[MH_HEAD_TUMORS] ? &found->tumors : &found->normals,
                    mutated ? MH_COUNTS : MH_UNMUTATED, err);
}

/* Either column may hold either kind, as --columns names only one. */
static enum mh_verdict judge_row(struct file *file)
{
    enum mh_verdict verdict = MH_COUNTS;
    for (enum mh_role role = MH_FLAG; role >= MH_CLASS && verdict == MH_COUNTS; role--) {
        if (file->layout.places[role] == UMT_NO_COLUMN)
            continue;
        struct cell cell = cell_of(file, role);
        verdict = role == MH_CLASS ? mh_judge_class(cell, &file->chosen_classes) : MH_UNKNOWN;
        if (verdict == MH_UNKNOWN)
            verdict = mh_judge_flag(cell);
        char *name = verdict == MH_UNKNOWN ? cell_name(cell) : NULL;
        if (name)
            umt_names_intern(&file->unknown_classes, name);
        free(name);
    }
    return verdict;
}

static void watch_unread_columns(struct file *file)
{
    for (size_t i = 0; i < file->cells.count; i++) {
        struct cell cell = file->cells.items[i];
        if (i == file->layout.places[MH_GENE] || i == file->layout.places[MH_SAMPLE] ||
            !cell.length)
            continue;
        struct unread_column *unread = &file->unread[i];
        enum mh_verdict flag = mh_judge_flag(cell);
        unread->has_no |= flag == MH_UNMUTATED;
        unread->has_other |= flag == MH_UNKNOWN && cell_kind(cell) != CELL_MISSING;
        if (flag == MH_UNKNOWN && !unread->has_harmless_class)
            unread->has_harmless_class = mh_judge_class(cell, &(cell_list){0}) == MH_HARMLESS;
    }
}

/* Files that were joined repeat their header. */
static bool repeats_header(const struct file *file)
{
    const struct mh_layout *layout = &file->layout;
    bool repeats = true;
    for (enum mh_role role = MH_GENE; role <= MH_SAMPLE; role++)
        repeats &= layout->places[role] < layout->titles.count &&
                   cells_equal(cell_of(file, role), layout->titles.items[layout->places[role]]);
    return repeats;
}

static bool read_listed_row(struct file *file, struct umt_error *err)
{
    const struct mh_layout *layout = &file->layout;
    size_t count = file->cells.count;
    if (!layout->titles.count && !file->opts->columns && count != layout->width)
        return umt_fail(err, "expected 'GENE SAMPLE', as on the first line");
    if (layout->places[MH_GENE] >= count || layout->places[MH_SAMPLE] >= count)
        return umt_fail(err, "the row ends before its gene or sample; is a cell empty, does one "
                             "hold a line break, or is the file cut short?");
    if (count > layout->width && !file->opts->columns)
        return umt_fail(err,
                        "the row has more cells than the header; put a name that holds the "
                        "delimiter in quotes, or give --%scolumns",
                        file->opts->prefix);
    if (repeats_header(file))
        return true;
    if (file->unread)
        watch_unread_columns(file);
    enum mh_verdict verdict = judge_row(file);
    if (verdict == MH_COUNTS || verdict == MH_UNMUTATED)
        return add_pair(file, file->side, verdict, err);
    file->rows[verdict]++;
    return true;
}

/* Samples are often called #1, #2 and so on. */
static bool skip_comment(struct file *file, const char *line, struct umt_error *err)
{
    const struct mh_layout *layout = &file->layout;
    file->comments++;
    return file->opts->text.comments == UMT_YES || layout->places[MH_SAMPLE] != 0 ||
           file->cells.count <= layout->places[MH_GENE] || strchr(" \t#", strchr(line, '#')[1]) ||
           (layout->delimiter == ' ' && file->cells.count != layout->width) ||
           umt_fail(err, "this may be a comment, or a sample whose name begins with #; give "
                         "--comments yes or --comments no");
}

static bool read_row(struct file *file, const struct umt_text_line *line, struct umt_error *err)
{
    static const char *const summaries[] = {"total", "totals", "total:", "grand total", NULL};
    mh_layout_split(&file->layout, line->chars, &file->cells);
    if (file->cells.count > 0 && cell_is_among(file->cells.items[0], summaries)) {
        file->comments++;
        return true;
    }
    bool ok = file->opts->text.comments != UMT_NO && mh_is_comment(line->chars)
                  ? skip_comment(file, line->chars, err)
                  : (file->layout.is_combined ? read_combined_row : read_listed_row)(file, err);
    return ok || umt_fail(err, "%s:%" PRIu64 ": %s", file->path, line->number, err->message);
}

/* As umt_input_line, but passes over Markdown's fences, rows without a word, and Excel's note of
 * its delimiter. */
static int next_row(struct umt_input *input, struct umt_text_line *line, struct umt_error *err)
{
    int status;
    while ((status = umt_input_line(input, line, err)) > 0) {
        const char *start = line->chars + strspn(line->chars, " \t\"");
        if (*start != '`' && start[strspn(start, " \"-\t;,|")] &&
            (line->number > 1 || strncmp(start, "sep=", 4) != 0))
            break;
    }
    return status;
}

typedef UMT_VEC(struct umt_text_line) line_list;

/* Copies the first rows, and the comments among them. */
static bool read_opening(struct umt_input *input, line_list *rows, struct umt_error *err)
{
    struct umt_text_line line;
    int status = 0;
    for (size_t count = 0; count < MH_OPENING_ROWS && (status = next_row(input, &line, err)) > 0;) {
        count += !mh_is_comment(line.chars);
        line.chars = umt_strdup(line.chars);
        umt_vec_push(rows, line);
    }
    return status >= 0;
}

static bool find_layout(struct file *file, const line_list *rows, bool may_be_combined,
                        struct umt_error *err)
{
    struct mh_layout *layout = &file->layout;
    if (!mh_layout_find(rows->items, rows->count, file->opts, layout, err))
        return false;
    if (layout->is_combined && !may_be_combined)
        return umt_fail(err, "it is a combined matrix, of tumours and normals; give it as --tumor, "
                             "without --normal");
    if (!file->opts->columns && layout->width > 2 && layout->places[MH_CLASS] == UMT_NO_COLUMN &&
        layout->places[MH_FLAG] == UMT_NO_COLUMN)
        file->unread = umt_calloc(layout->width, sizeof *file->unread);
    return !layout->is_combined ||
           mh_cohort_fits(layout->head[MH_HEAD_GENES], layout->head[MH_HEAD_TUMORS],
                          layout->head[MH_HEAD_NORMALS], err);
}

static bool read_rows(struct file *file, const line_list *opening, struct umt_input *input,
                      struct umt_error *err)
{
    for (size_t i = file->layout.first_row; i < opening->count; i++)
        if (!read_row(file, &opening->items[i], err))
            return false;
    struct umt_progress bar = umt_progress_start("reading mutations");
    struct umt_text_line line;
    int status;
    while ((status = next_row(input, &line, err)) > 0 && read_row(file, &line, err))
        if (line.number % 4096 == 0)
            umt_progress_update(&bar, umt_input_share_read(input));
    umt_progress_finish(&bar);
    return status == 0;
}

static bool check_unread_columns(const struct file *file, struct umt_error *err)
{
    const struct mh_layout *layout = &file->layout;
    for (size_t i = 0; file->unread && i < layout->width; i++) {
        struct unread_column unread = file->unread[i];
        struct cell title = layout->titles.items[i];
        if (umt_is_untitled(title) ||
            !(unread.has_harmless_class || (unread.has_no && !unread.has_other)))
            continue;
        size_t gene = layout->places[MH_GENE] + 1, sample = layout->places[MH_SAMPLE] + 1;
        return umt_fail(err,
                        "%s: column %zu (%.*s) may say which rows are mutations that count; give "
                        "--%scolumns %zu,%zu,%zu if it does, or else --%scolumns %zu,%zu",
                        file->path, i + 1, (int)UMT_MIN(title.length, UMT_QUOTED_CHARS),
                        title.chars, file->opts->prefix, gene, sample, i + 1, file->opts->prefix,
                        gene, sample);
    }
    return true;
}

static char *list_unknown_classes(const struct file *file)
{
    struct umt_listing listing = {0};
    for (size_t i = 0; i < file->unknown_classes.count; i++)
        umt_list(&listing, "%.40s", file->unknown_classes.names[i]);
    return umt_listing_take(&listing);
}

static bool check_whole(const struct file *file, struct umt_error *err)
{
    const uint64_t *head = file->layout.head;
    const struct mh_mutations *found = file->found;
    uint64_t rows = file->rows[MH_COUNTS] + file->rows[MH_UNMUTATED];
    if (file->layout.is_combined && (rows != head[MH_HEAD_GENES] * head[MH_HEAD_SAMPLES] ||
                                     found->tumors.samples.count != head[MH_HEAD_TUMORS] ||
                                     found->normals.samples.count != head[MH_HEAD_NORMALS]))
        return umt_fail(err,
                        "%s has %" PRIu64 " rows, for %zu tumours and %zu normals, which is "
                        "not what its first line says; is the file cut short?",
                        file->path, rows, found->tumors.samples.count,
                        found->normals.samples.count);
    if (file->rows[MH_UNKNOWN]) {
        char *classes = list_unknown_classes(file);
        umt_warn("%s: rows left out for an unknown class: %" PRIu64 "; --classes "
                 "names all that are to count. Unknown: %s",
                 file->path, file->rows[MH_UNKNOWN], *classes ? classes : "an empty cell");
        free(classes);
    }
    if (!file->side->mutations.count && file->layout.places[MH_CLASS] != UMT_NO_COLUMN)
        return umt_fail(err,
                        "%s holds no mutation of a class that counts, such as Missense_Mutation; "
                        "give --classes, or --%scolumns GENE,SAMPLE to count every row",
                        file->path, file->opts->prefix);
    if (!file->side->mutations.count)
        return umt_fail(err, "%s holds no mutation; is this the right file?", file->path);
    return check_unread_columns(file, err);
}

static void note_layout(const struct file *file)
{
    static const char *const roles[] = {"genes: column", "samples: column", "classes: column",
                                        "mutated or not: column"};
    const struct mh_layout *layout = &file->layout;
    struct umt_listing listing = {0};
    if (layout->first_row)
        umt_note(file->path, "%s is line %" PRIu64,
                 layout->is_combined ? "a combined matrix, whose header" : "the header",
                 layout->header_line);
    else
        umt_note(file->path, "no header");
    for (enum mh_role role = 0; role < MH_ROLES; role++) {
        if (layout->places[role] != UMT_NO_COLUMN)
            umt_list_column(&listing, &layout->titles, layout->places[role]);
        umt_note_listing(file->path, roles[role], &listing);
    }
    umt_note(file->path, "rows that count: %" PRIu64, file->rows[MH_COUNTS]);
    if (file->rows_of_several)
        umt_note(file->path, "rows that list several genes: %" PRIu64, file->rows_of_several);
    const struct {
        uint64_t count;
        const char *why;
    } others[] = {{file->rows[MH_HARMLESS] + file->rows[MH_UNKNOWN], "of another class"},
                  {file->rows[MH_UNMUTATED], "not mutated"},
                  {file->nameless_rows, "of an unknown gene or sample"},
                  {file->comments + (layout->first_row ? layout->first_row - 1 : 0),
                   "of comments, titles or totals"}};
    for (size_t i = 0; i < UMT_COUNT(others); i++)
        if (others[i].count)
            umt_list(&listing, "%" PRIu64 " %s", others[i].count, others[i].why);
    umt_note_listing(file->path, "rows that do not:", &listing);
}

bool mh_mutations_read(const char *path, const struct mh_read_opts *opts,
                       struct mh_mutations *found, struct mh_side *side, bool may_be_combined,
                       struct umt_error *err)
{
    struct file file = {.path = path, .opts = opts, .found = found, .side = side};
    if (opts->classes)
        cells_split(opts->classes, strlen(opts->classes), ',', &file.chosen_classes);
    line_list opening = {0};
    struct umt_input *input = umt_input_open(path, opts->text.encoding, err);
    bool ok = input && read_opening(input, &opening, err) &&
              (find_layout(&file, &opening, may_be_combined, err) ||
               umt_fail(err, "%s: %s", path, err->message)) &&
              read_rows(&file, &opening, input, err) && check_whole(&file, err);
    if (ok)
        note_layout(&file);
    umt_input_close(input);
    umt_vec_each (line, &opening)
        free(line->chars);
    umt_vec_free(&opening);
    umt_vec_free(&file.layout.titles);
    umt_vec_free(&file.cells);
    umt_vec_free(&file.genes);
    umt_vec_free(&file.chosen_classes);
    umt_names_free(&file.unknown_classes);
    free(file.unread);
    return ok;
}
