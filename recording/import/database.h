/* database.h: read an untrusted SQLite file. libsqlite3 is opened here, with dlopen, so that
 * nothing else needs it.
 *
 * The first failure is kept, and every later query gives no rows. */
#pragma once

#include <stdint.h>

#include "support/error.h"

struct umt_database;
struct sqlite3_stmt;

struct umt_database *umt_database_open(const char *path, struct umt_error *err);
/* Also ends its queries. False if anything has failed. */
bool umt_database_close(struct umt_database *database, struct umt_error *err);

/* `column` may be NULL. A view is no table: it could run for ever. */
bool umt_database_has(struct umt_database *database, const char *table, const char *column);
/* NULL after a failure. */
struct sqlite3_stmt *umt_query(struct umt_database *database, const char *format, ...)
    UMT_PRINTF(2);
/* Begins the query again, with this value for ?1. Accepts NULL. */
void umt_query_restart(struct sqlite3_stmt *query, int64_t value);
/* Moves to the next row, if there is one. Accepts NULL. */
bool umt_query_next(struct umt_database *database, struct sqlite3_stmt *query);
/* NULL reads as 0, or as "". Text lasts until the next row. */
int64_t umt_query_number(struct sqlite3_stmt *query, int column);
const char *umt_query_text(struct sqlite3_stmt *query, int column);
