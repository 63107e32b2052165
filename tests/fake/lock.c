/* The driver's one lock, its log and its settings. */
#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "support/size.h"
#include "tests/fake/inspection.h"
#include "tests/fake/queue.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

void fake_lock_quietly(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
}

int fake_lock(void)
{
    fake_lock_quietly();
    if (depth == 1)
        fake_on_call();
    return 0;
}

void fake_unlock(const int *locked)
{
    (void)locked;
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}

void fake_raise_inside(int number)
{
    FAKE_LOCKED;
    raise(number);
}

void fake_yield(void)
{
    pthread_mutex_unlock(&lock);
    sched_yield();
    pthread_mutex_lock(&lock);
}

void fake_sleep(pthread_cond_t *until, uint64_t at_most_ns)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    uint64_t ns = (uint64_t)end.tv_nsec + at_most_ns;
    end.tv_sec += (time_t)(ns / 1000000000);
    end.tv_nsec = (long)(ns % 1000000000);
    pthread_cond_timedwait(until, &lock, &end);
}

static void after_fork_in_parent(void)
{
    fake_unlock(NULL);
}

static void after_fork_in_child(void)
{
    fake_forget_work();
    fake_unlock(NULL);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(fake_lock_quietly, after_fork_in_parent, after_fork_in_child);
}

void fake_log(const char *format, ...)
{
    const char *path = getenv("FAKE_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    va_list args;
    va_start(args, format);
    vfprintf(log, format, args);
    va_end(args);
    fputc('\n', log);
    fclose(log);
}

void *fake_keep(size_t bytes)
{
    static UMT_VEC(void *) kept;
    FAKE_LOCKED;
    void *memory = umt_calloc(1, bytes);
    umt_vec_push(&kept, memory);
    return memory;
}

uint64_t fake_new_id(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

bool fake_quirk(const char *word)
{
    const char *quirks = getenv("FAKE_QUIRKS");
    return quirks && strstr(quirks, word);
}

uint64_t fake_setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    uint64_t value;
    return text && umt_size_parse(text, &value, NULL) ? value : otherwise;
}

bool fake_is_umtune(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) && strstr(info.dli_fname, "libumtune-preload");
}
