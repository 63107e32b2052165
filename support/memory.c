#include "support/memory.h"

#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/numbers.h"

static _Thread_local jmp_buf *way_out;

bool umt_survive_full_heap(void (*work)(void *), void *argument)
{
    jmp_buf here, *const outer = way_out;
    if (setjmp(here)) {
        way_out = outer;
        return false;
    }
    way_out = &here;
    work(argument);
    way_out = outer;
    return true;
}

static void *checked(void *memory, size_t count, size_t size)
{
    if (memory)
        return memory;
    if (way_out)
        longjmp(*way_out, 1);
    fprintf(stderr, "%s: out of memory for %zu items of %zu bytes; free some, or use less input\n",
            program_invocation_short_name, count, size);
    _Exit(1);
}

void *umt_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size), count, size);
}

void *umt_alloc_huge(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX ||
        bytes < UMT_HUGE_PAGE_BYTES / 2)
        return umt_realloc(NULL, count, size);
    bytes = umt_round_up(bytes, UMT_HUGE_PAGE_BYTES);
    void *memory = checked(aligned_alloc(UMT_HUGE_PAGE_BYTES, bytes), count, size);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *umt_realloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, count ? count : 1, size), count, size);
}

char *umt_strdup(const char *text)
{
    return umt_strndup(text, strlen(text));
}

char *umt_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length), length, 1);
}
