#include "hints/host_memory.h"

#include <stdlib.h>
#include <string.h>

#include "support/file.h"
#include "support/numbers.h"

/* The number after `label` in a small file, or `otherwise`. */
static uint64_t number_in(const char *folder, const char *name, const char *label,
                          uint64_t otherwise)
{
    char *path = umt_format("%s/%s", folder, name), *end = NULL;
    struct umt_text text = {0};
    const char *found =
        umt_file_read(path, UMT_MIB, &text, NULL) ? strstr(text.chars, label) : NULL;
    uint64_t number = found ? strtoull(found + strlen(label), &end, 10) : 0;
    bool is_number = found && end != found + strlen(label);
    umt_text_free(&text);
    free(path);
    return is_number ? number : otherwise;
}

struct cgroup_layout {
    const char *line_label, *mount, *limit_file, *unreclaimable_label;
};

/* A limit may be set on any ancestor, as Slurm sets it on the job and not on the step. */
static uint64_t cgroup_room(const char *root, const char *cgroups,
                            const struct cgroup_layout *layout)
{
    const char *line = cgroups ? strstr(cgroups, layout->line_label) : NULL;
    if (!line)
        return UINT64_MAX;
    line += strlen(layout->line_label);
    char *folder = umt_format("%s%s%.*s/", root, layout->mount, (int)strcspn(line, "\n"), line);
    uint64_t room = UINT64_MAX;
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(layout->mount), '/'));) {
        *slash = '\0';
        uint64_t limit = number_in(folder, layout->limit_file, "", UINT64_MAX);
        uint64_t used = number_in(folder, "memory.stat", layout->unreclaimable_label, 0);
        room = UMT_MIN(room, limit - UMT_MIN(used, limit));
    }
    free(folder);
    return room;
}

uint64_t umt_host_memory_allowed(const char *root)
{
    static const struct cgroup_layout layouts[] = {
        {"0::", "/sys/fs/cgroup", "memory.max", "anon "},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "},
    };
    uint64_t room =
        number_in(root, "proc/meminfo", "MemAvailable:", UINT64_MAX / UMT_KIB) * UMT_KIB;
    struct umt_text cgroups = {0};
    char *path = umt_format("%s/proc/self/cgroup", root);
    umt_file_read(path, UMT_MIB, &cgroups, NULL);
    free(path);
    for (size_t i = 0; i < UMT_COUNT(layouts); i++) {
        uint64_t in_cgroup = cgroup_room(root, cgroups.chars, &layouts[i]);
        room = UMT_MIN(room, in_cgroup);
    }
    umt_text_free(&cgroups);
    return room - room / 16;
}
