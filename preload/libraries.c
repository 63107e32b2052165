#include "preload/libraries.h"

#include <execinfo.h>
#include <link.h>

#include "preload/gate.h"
#include "preload/namespaces.h"
#include "support/numbers.h"
#include "support/vec.h"

enum { MAX_FRAMES = 16 };

static const char *const communicators[] = {"libnccl", "libnvshmem", "libuct", "libucc"};
static const char *const unseen_submitters[] = {"libnvoptix", "libnvcuvid", "libnvidia-encode",
                                                "libnvidia-opticalflow"};

struct code {
    uintptr_t begin, end;
};

static struct {
    unsigned long long changes; /* of the loader's list, when it was last read */
    UMT_VEC(struct code) communicating;
} loaded;

static const char *find_prefix(const char *path, const char *const *names, size_t count)
{
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    for (size_t i = 0; i < count; i++)
        if (!strncmp(file, names[i], strlen(names[i])))
            return names[i];
    return NULL;
}

static int look_at(struct dl_phdr_info *library, size_t size, void *is_first)
{
    (void)size;
    if (*(bool *)is_first) {
        if (loaded.changes == library->dlpi_adds + library->dlpi_subs)
            return 1;
        loaded.changes = library->dlpi_adds + library->dlpi_subs;
        loaded.communicating.count = 0;
        *(bool *)is_first = false;
    }
    const char *submitter =
        find_prefix(library->dlpi_name, unseen_submitters, UMT_COUNT(unseen_submitters));
    if (submitter)
        gate_note_bypass(submitter);
    if (!find_prefix(library->dlpi_name, communicators, UMT_COUNT(communicators)))
        return 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t begin = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            umt_vec_push(&loaded.communicating, (struct code){begin, begin + segment->p_memsz});
    }
    return 0;
}

void libraries_refresh(void)
{
    if (!dl_iterate_phdr(look_at, &(bool){true}))
        namespaces_check();
}

bool libraries_caller_communicates(void)
{
    libraries_refresh();
    void *frames[MAX_FRAMES];
    int count = loaded.communicating.count ? backtrace(frames, MAX_FRAMES) : 0;
    for (int i = 0; i < count; i++)
        umt_vec_each (code, &loaded.communicating)
            if ((uintptr_t)frames[i] >= code->begin && (uintptr_t)frames[i] < code->end)
                return true;
    return false;
}
