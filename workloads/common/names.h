/* names.h: the names of vertices, variables, genes and samples.
 *
 * A name is in Unicode's normal form C, so an accent is the same however the file composes it.
 * Names that differ in any other way are distinct. */
#pragma once

#include <stdio.h>

#include "support/cells.h"
#include "support/map.h"

/* For the caller to free. NULL for an empty cell. */
char *umt_name_of(struct cell cell);
/* Whether they differ at most in case, width, spaces, invisible characters or a final period. */
bool umt_names_alike(const char *one, const char *other);
/* Warns of names that are alike, are not UTF-8, or stand for a missing one. A name may be NULL. */
void umt_check_names(const char *origin, char *const *names, size_t count);

/* Byte order, so that the order of a file's lines never changes an answer. */
struct umt_sorted_names {
    char **names; /* copies, and then NULL */
    size_t count;
    size_t *places; /* by a name's former number; SIZE_MAX if it was not kept */
};

/* `kept` is by number, or NULL for all. The caller frees the places and the names. */
struct umt_sorted_names umt_names_sort(const struct umt_names *names, const bool *kept);
/* Frees a list that ends in NULL. Accepts NULL. */
void umt_name_list_free(char **names);

/* As the start of a cell between tabs, in which a spreadsheet sees no formula and no open quote. */
void umt_print_name(const char *name, FILE *out);
