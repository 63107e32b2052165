/* The script: `repeat N` and `threads N` and `fork` each run the steps up to their `end`.
 * So does `meanwhile`, on a thread that knows the buffers so far, and is waited for at `join`. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/numbers.h"
#include "support/size.h"
#include "tests/puppet/puppet.h"

enum { MAX_WORDS = 16, MAX_THREADS = 16, STEP_FAILED = 3 };

static char **run_block(char **steps);

uint64_t size_or(const char *word, uint64_t otherwise)
{
    if (word && !umt_size_parse(word, &otherwise, NULL))
        abort();
    return otherwise;
}

bool has_word(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static const struct verb *verb_named(const char *name)
{
    const struct verb *tables[] = {memory_verbs,  work_verbs,    process_verbs, route_verbs,
                                   unified_verbs, mapping_verbs, pool_verbs,    pointer_verbs,
                                   order_verbs,   context_verbs};
    for (size_t i = 0; i < UMT_COUNT(tables); i++)
        for (const struct verb *verb = tables[i]; verb->name; verb++)
            if (strcmp(verb->name, name) == 0)
                return verb;
    fprintf(stderr, "puppet: no verb %s\n", name);
    abort();
}

static void run_step(const char *step)
{
    char text[1024], *words[MAX_WORDS + 1] = {0}, *rest = text;
    snprintf(text, sizeof text, "%s", step);
    for (size_t i = 0; i < MAX_WORDS; i++)
        words[i] = strsep(&rest, " ");
    bool may_fail = strcmp(words[0], "try") == 0;
    const struct verb *verb = verb_named(words[may_fail]);
    CUresult result = verb->run(words + may_fail + 1);
    if (result == CUDA_SUCCESS)
        return;
    printf("%s: error %d\n", verb->name, result);
    if (!may_fail)
        exit(STEP_FAILED);
}

static bool starts(const char *step, const char *word)
{
    return strncmp(step, word, strlen(word)) == 0;
}

static char **end_of_block(char **steps)
{
    for (; *steps && strcmp(*steps, "end") != 0; steps++)
        if (starts(*steps, "repeat ") || starts(*steps, "threads ") || starts(*steps, "fork") ||
            starts(*steps, "meanwhile"))
            steps = end_of_block(steps + 1);
    return steps;
}

static void *run_thread(void *steps)
{
    if (use_device(0) != CUDA_SUCCESS)
        abort();
    return run_block(steps);
}

static void run_threads(char **steps, size_t count)
{
    pthread_t threads[MAX_THREADS];
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_thread, steps);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

struct inheritance {
    char **steps;
    struct buffer buffers[MAX_BUFFERS];
};

static _Thread_local pthread_t beside[MAX_THREADS];
static _Thread_local size_t beside_count;

static void *inherit_and_run(void *data)
{
    struct inheritance *inheritance = data;
    char **steps = inheritance->steps;
    memcpy(buffers, inheritance->buffers, sizeof buffers);
    free(inheritance);
    return run_thread(steps);
}

static void run_beside(char **steps)
{
    struct inheritance *inheritance = malloc(sizeof *inheritance);
    inheritance->steps = steps;
    memcpy(inheritance->buffers, buffers, sizeof buffers);
    if (beside_count == MAX_THREADS ||
        pthread_create(&beside[beside_count++], NULL, inherit_and_run, inheritance))
        abort();
}

static bool is_child;

/* LeakSanitizer takes all its allocator's locks at exit. In a child it would wait for ever for one
 * that another of the parent's threads held at the fork. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return is_child;
}

static void run_child(char **steps)
{
    int status;
    if (fork() == 0) {
        is_child = true;
        run_block(steps);
        exit(0);
    }
    if (wait(&status) < 0 || status != 0)
        exit(STEP_FAILED);
}

static char **run_block(char **steps)
{
    for (; *steps && strcmp(*steps, "end") != 0; steps++) {
        const char *count = strrchr(*steps, ' ');
        if (starts(*steps, "repeat ")) {
            for (uint64_t left = size_or(count + 1, 0); left; left--)
                run_block(steps + 1);
        } else if (starts(*steps, "threads ")) {
            run_threads(steps + 1, UMT_MIN(size_or(count + 1, 0), (uint64_t)MAX_THREADS));
        } else if (starts(*steps, "fork")) {
            run_child(steps + 1);
        } else if (starts(*steps, "meanwhile")) {
            run_beside(steps + 1);
        } else if (starts(*steps, "join")) {
            while (beside_count)
                pthread_join(beside[--beside_count], NULL);
            continue;
        } else {
            run_step(*steps);
            continue;
        }
        steps = end_of_block(steps + 1);
    }
    return steps;
}

int main(int argc, char **argv)
{
    char name[32] = "";
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2 || cuInit(0) || cuDeviceGetName(name, sizeof name, 0) ||
        strcmp(name, "Fake GPU") != 0) {
        fputs("puppet: give it a script, and the fake driver\n", stderr);
        return 2;
    }
    return run_thread(argv + 1) ? 0 : 1;
}
