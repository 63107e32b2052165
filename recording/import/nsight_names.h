/* nsight_names.h: the names in an export of Nsight Systems: of strings, the run, and call sites. */
#pragma once

#include "recording/events.h"
#include "recording/import/database.h"
#include "support/map.h"

struct umt_nsight_names {
    struct umt_database *database;
    struct sqlite3_stmt *string, *frames; /* NULL if the export lacks their tables */
    struct umt_map chains;                /* by process and correlation id */
    struct umt_names texts;               /* holds every string that is handed out */
    struct umt_map strings, sites_in_function;
};

/* The place in the program that asked for an allocation. `name` is NULL if that is unknown. */
struct umt_nsight_site {
    const char *name, *place, *stack;
};

void umt_nsight_names_open(struct umt_nsight_names *names, struct umt_database *database);
void umt_nsight_names_free(struct umt_nsight_names *names);

/* "" if there is none of that id. */
const char *umt_nsight_string(struct umt_nsight_names *names, int64_t id);
struct umt_run umt_nsight_run(struct umt_nsight_names *names);
struct umt_nsight_site umt_nsight_site(struct umt_nsight_names *names, uint32_t pid,
                                       uint32_t correlation);
