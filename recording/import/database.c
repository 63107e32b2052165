#include "recording/import/database.h"

#include <dlfcn.h>
#include <sqlite3.h>
#include <stdarg.h>

#include "support/text.h"
#include "support/vec.h"

#define LIBRARY "libsqlite3.so.0"
// clang-format off
#define FUNCTIONS(X) \
    X(open_v2) X(close) X(errmsg) X(errstr) X(vmprintf) X(free) X(prepare_v2) X(finalize) \
    X(reset) X(bind_int64) X(step) X(column_int64) X(column_text)
// clang-format on

#define AS_MEMBER(name) __typeof__(sqlite3_##name) *(name);
static struct {
    FUNCTIONS(AS_MEMBER)
} sqlite;

struct umt_database {
    char *path;
    sqlite3 *handle;
    UMT_VEC(sqlite3_stmt *) queries;
    char *failure;
};

static bool load_library(struct umt_error *err)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool ok = library;
#define LOAD(name) ok = ok && (*(void **)&sqlite.name = dlsym(library, "sqlite3_" #name));
    FUNCTIONS(LOAD)
    return ok || umt_fail(err,
                          "an SQLite file needs " LIBRARY " (%s); install libsqlite3-0, or "
                          "sqlite-libs",
                          dlerror());
}

static bool check(struct umt_database *database, int status)
{
    /* The long message would quote a damaged file's own bytes. */
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !database->failure)
        database->failure = umt_strdup(status == SQLITE_CORRUPT ? sqlite.errstr(status)
                                                                : sqlite.errmsg(database->handle));
    return !database->failure;
}

struct umt_database *umt_database_open(const char *path, struct umt_error *err)
{
    if (!load_library(err))
        return NULL;
    struct umt_database *database = umt_calloc(1, sizeof *database);
    database->path = umt_strdup(path);
    /* SQLite takes a name that begins with file: for a URI. */
    char *plain = umt_format("%s%s", *path == '/' ? "" : "./", path);
    check(database, sqlite.open_v2(plain, &database->handle, SQLITE_OPEN_READONLY, NULL));
    free(plain);
    umt_query_next(database, umt_query(database, "PRAGMA trusted_schema = OFF"));
    return database;
}

bool umt_database_close(struct umt_database *database, struct umt_error *err)
{
    bool ok = !database->failure ||
              umt_fail(err, "cannot read %s: %s; make it again with `nsys export --type sqlite`",
                       database->path, database->failure);
    umt_vec_each (query, &database->queries)
        sqlite.finalize(*query);
    sqlite.close(database->handle);
    umt_vec_free(&database->queries);
    free(database->failure);
    free(database->path);
    free(database);
    return ok;
}

sqlite3_stmt *umt_query(struct umt_database *database, const char *format, ...)
{
    if (database->failure)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite.vmprintf(format, arguments);
    va_end(arguments);
    sqlite3_stmt *query = NULL;
    if (check(database, sqlite.prepare_v2(database->handle, text, -1, &query, NULL)))
        umt_vec_push(&database->queries, query);
    sqlite.free(text);
    return query;
}

bool umt_database_has(struct umt_database *database, const char *table, const char *column)
{
    return umt_query_next(
        database, umt_query(database,
                            "SELECT 1 FROM sqlite_master m, pragma_table_info('%s') c WHERE "
                            "m.type = 'table' AND m.name = '%s' AND c.name LIKE '%s'",
                            table, table, column ? column : "%"));
}

void umt_query_restart(sqlite3_stmt *query, int64_t value)
{
    if (!query)
        return;
    sqlite.reset(query);
    sqlite.bind_int64(query, 1, value);
}

bool umt_query_next(struct umt_database *database, sqlite3_stmt *query)
{
    int status = query && !database->failure ? sqlite.step(query) : SQLITE_DONE;
    return check(database, status) && status == SQLITE_ROW;
}

int64_t umt_query_number(sqlite3_stmt *query, int column)
{
    return sqlite.column_int64(query, column);
}

const char *umt_query_text(sqlite3_stmt *query, int column)
{
    const char *text = (const char *)sqlite.column_text(query, column);
    return text ? text : "";
}
