#include "workloads/multihit/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "support/file.h"
#include "support/input.h"
#include "support/numbers.h"
#include "support/size.h"

#define TITLE "umtune-multihit checkpoint "
#define VERSION "1"
#define LARGEST_FILE (128 * UMT_MIB)

static char *question_of(const struct mh_cover *cover)
{
    return umt_format("hits %u cohort %08x", cover->hits, mh_cohort_checksum(cover->cohort));
}

bool mh_checkpoint_save(const char *path, const struct mh_cover *cover, struct umt_error *err)
{
    struct umt_output output = {0};
    if (!umt_output_open(&output, path, err))
        return false;
    char *question = question_of(cover);
    fprintf(output.stream, TITLE VERSION "\n%s\n", question);
    free(question);
    for (size_t i = 0; i < cover->steps.count; i++) {
        for (uint32_t hit = 0; hit < cover->hits; hit++)
            fprintf(output.stream, "%u ", cover->steps.items[i].genes[hit]);
        fprintf(output.stream, "ties %" PRIu64 "\n", cover->steps.items[i].ties);
    }
    return umt_output_commit(&output, err);
}

static bool next_count(char **line, uint64_t *count)
{
    const char *word = strsep(line, " ");
    return word && umt_count_parse(word, count, NULL);
}

static bool take_step(char *line, struct mh_cover *cover)
{
    uint32_t genes[MH_MOST_HITS];
    uint64_t gene, ties;
    for (uint32_t hit = 0; hit < cover->hits; hit++) {
        if (!next_count(&line, &gene) || gene >= cover->left.genes ||
            (hit && gene <= genes[hit - 1]))
            return false;
        genes[hit] = gene;
    }
    const char *label = strsep(&line, " ");
    return label && !strcmp(label, "ties") && next_count(&line, &ties) && ties > 0 && !line &&
           mh_cover_take(cover, genes, ties);
}

static bool check_head(char **text, const struct mh_cover *cover, struct umt_error *err)
{
    const char *title = strsep(text, "\n"), *question = strsep(text, "\n");
    if (strncmp(title, TITLE, strlen(TITLE)) != 0)
        return umt_fail(err, "it is not a checkpoint; name another file");
    if (strcmp(title, TITLE VERSION) != 0)
        return umt_fail(err, "its format is newer than this program; upgrade umtune");
    char *own_question = question_of(cover);
    bool same = question && !strcmp(question, own_question);
    free(own_question);
    return same || umt_fail(err, "it was made for other data, --hits, --classify or --seed; give "
                                 "the same as then, or name another file");
}

static bool take_steps(char *text, uint64_t most_steps, struct mh_cover *cover,
                       struct umt_error *err)
{
    for (size_t number = 3; text && *text && cover->steps.count < most_steps; number++) {
        char *line = strsep(&text, "\n");
        /* A last line without its newline was cut short, perhaps within a number. */
        if (*line && (!text || !take_step(line, cover)))
            return umt_fail(err, "line %zu is damaged; delete it and all that follow", number);
    }
    return true;
}

bool mh_checkpoint_load(const char *path, uint64_t most_steps, struct mh_cover *cover,
                        struct umt_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 ? errno == ENOENT : S_ISREG(status.st_mode) && !status.st_size)
        return true;
    struct umt_text content = {0};
    bool ok = umt_input_whole(path, NULL, LARGEST_FILE, &content, err);
    char *text = content.chars;
    if (ok && !(check_head(&text, cover, err) && take_steps(text, most_steps, cover, err)))
        ok = umt_fail(err, "%s: %s", path, err->message);
    umt_text_free(&content);
    return ok;
}
