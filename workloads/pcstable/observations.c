#include "workloads/pcstable/observations.h"

#include <math.h>

#include "support/map.h"
#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"
#include "workloads/common/messages.h"

#define STRIPE_COLUMNS 64
/* Below this many values, waking threads costs more than standardizing. */
#define PARALLEL_VALUES (1 << 18)

/* For the caller to free. */
static char *name_column(const struct umt_table *table, size_t column)
{
    return table->names[column] ? umt_format("%zu (%.40s)", column, table->names[column])
                                : umt_format("%zu", column);
}

static void list_column(struct umt_listing *list, const struct umt_table *table, size_t column)
{
    char *name = name_column(table, column);
    umt_list(list, "%s", name);
    free(name);
}

static void warn_of(struct umt_listing *list, const char *fault, const char *rule)
{
    char *columns = umt_listing_take(list);
    if (*columns)
        umt_warn("%s, counted from 0: %s; %s", fault, columns, rule);
    free(columns);
}

static void set_aside(struct umt_table *table, size_t column)
{
    for (size_t row = 0; row < table->rows; row++)
        table->values[row * table->columns + column] = 0;
}

static size_t drop_incomplete_rows(struct umt_table *table)
{
    size_t kept = 0, rows = table->rows;
    for (size_t row = 0; row < rows; row++) {
        const double *values = table->values + row * table->columns;
        bool complete = true;
        for (size_t column = 0; column < table->columns; column++)
            complete &= !isnan(values[column]);
        if (complete)
            memmove(table->values + kept++ * table->columns, values,
                    table->columns * sizeof *values);
    }
    table->rows = kept;
    return rows - kept;
}

/* Marks the columns that it sets aside. */
static void treat_missing(struct umt_table *table, enum pc_missing rule, bool *is_aside)
{
    size_t *missing = umt_calloc(table->columns, sizeof *missing);
    for (size_t row = 0; row < table->rows; row++)
        for (size_t column = 0; column < table->columns; column++)
            missing[column] += isnan(table->values[row * table->columns + column]) != 0;
    struct umt_listing aside = {0}, kept = {0};
    for (size_t column = 0; column < table->columns; column++) {
        if (!missing[column])
            continue;
        is_aside[column] = rule == PC_DROP_COLUMNS || missing[column] == table->rows;
        list_column(is_aside[column] ? &aside : &kept, table, column);
        if (is_aside[column])
            set_aside(table, column);
    }
    free(missing);
    warn_of(&aside, "columns with missing values", "they get no edges");
    size_t rows = table->rows, dropped = drop_incomplete_rows(table);
    char *consequence = umt_format("%zu of %zu observations are left out (--missing columns would "
                                   "leave out these columns instead)",
                                   dropped, rows);
    warn_of(&kept, "columns with missing values", consequence);
    free(consequence);
}

static void treat_constant(struct umt_table *table, bool *is_aside)
{
    struct umt_listing constant = {0};
    for (size_t column = 0; column < table->columns; column++) {
        size_t row = 1;
        while (row < table->rows &&
               table->values[row * table->columns + column] == table->values[column])
            row++;
        if (row == table->rows && !is_aside[column]) {
            is_aside[column] = true;
            list_column(&constant, table, column);
            set_aside(table, column);
        }
    }
    warn_of(&constant, "constant columns", "they get no edges");
}

/* Equal hashes are taken for equal columns: a mistake would only add a name to a warning. */
static void report_identical(const struct umt_table *table, const bool *is_aside)
{
    uint64_t *hashes = umt_calloc(table->columns, sizeof *hashes);
    for (size_t row = 0; row < table->rows; row++)
        for (size_t column = 0; column < table->columns; column++) {
            double value = table->values[row * table->columns + column] + 0.0; /* -0 becomes 0 */
            uint64_t bits;
            memcpy(&bits, &value, sizeof bits);
            hashes[column] = umt_mix(hashes[column] + bits);
        }
    struct umt_map first_plus_one = {0};
    struct umt_listing identical = {0};
    for (size_t column = 0; column < table->columns; column++) {
        uint64_t *first = umt_map_at(&first_plus_one, hashes[column]);
        if (!*first) {
            *first = column + 1;
        } else if (!is_aside[column]) {
            char *one = name_column(table, *first - 1), *other = name_column(table, column);
            umt_list(&identical, "%s = %s", one, other);
            free(one);
            free(other);
        }
    }
    warn_of(&identical, "identical columns",
            "all are kept, and a test in which one is given and another is involved is skipped");
    umt_map_free(&first_plus_one);
    free(hashes);
}

struct umt_table pc_observations_read(const char *path, const struct umt_table_opts *opts,
                                      enum pc_missing missing)
{
    struct umt_table table;
    struct umt_error err;
    if (!umt_table_read(path, opts, &table, &err))
        umt_die("%s", err.message);
    if (table.columns < 2 || table.columns > PC_MOST_VARIABLES)
        umt_die("%s has %zu variables, but a search takes from 2 to %d; variables are columns, or "
                "rows with --transpose",
                path, table.columns, PC_MOST_VARIABLES);
    bool *is_aside = umt_calloc(table.columns, sizeof *is_aside);
    treat_missing(&table, missing, is_aside);
    if (table.rows < PC_LEAST_OBSERVATIONS)
        umt_die("%s has %zu complete observations, but the test needs %d; observations are rows, "
                "or columns with --transpose",
                path, table.rows, PC_LEAST_OBSERVATIONS);
    treat_constant(&table, is_aside);
    report_identical(&table, is_aside);
    free(is_aside);
    return table;
}

/* A power of two for each column that brings it near 1, so that no sum of squares overflows. */
static void find_scales(const struct umt_table *table, size_t first, size_t width, double *scales)
{
    double largest[STRIPE_COLUMNS] = {0};
    for (size_t row = 0; row < table->rows; row++)
        for (size_t i = 0; i < width; i++) {
            double size = fabs(table->values[row * table->columns + first + i]);
            largest[i] = UMT_MAX(largest[i], size);
        }
    for (size_t i = 0; i < width; i++)
        scales[i] = isnormal(largest[i]) ? ldexp(1, -ilogb(largest[i])) : 0x1p1000;
}

static void standardize_stripe(struct umt_table *table, size_t first, size_t width)
{
    double scales[STRIPE_COLUMNS], means[STRIPE_COLUMNS] = {0}, squares[STRIPE_COLUMNS] = {0};
    double *start = table->values + first;
    size_t pitch = table->columns, end = table->rows * pitch;
    find_scales(table, first, width, scales);
    for (size_t row = 0; row < end; row += pitch)
        for (size_t i = 0; i < width; i++)
            means[i] += start[row + i] * scales[i];
    for (size_t i = 0; i < width; i++)
        means[i] /= (double)table->rows;
    for (size_t row = 0; row < end; row += pitch)
        for (size_t i = 0; i < width; i++) {
            start[row + i] = start[row + i] * scales[i] - means[i];
            squares[i] += start[row + i] * start[row + i];
        }
    for (size_t i = 0; i < width; i++)
        scales[i] = squares[i] > 0 ? 1 / sqrt(squares[i]) : 0;
    for (size_t row = 0; row < end; row += pitch)
        for (size_t i = 0; i < width; i++)
            start[row + i] *= scales[i];
}

void pc_observations_standardize(struct umt_table *table)
{
#pragma omp parallel for if (table->rows * table->columns > PARALLEL_VALUES)
    for (size_t first = 0; first < table->columns; first += STRIPE_COLUMNS)
        standardize_stripe(table, first, UMT_MIN(table->columns - first, STRIPE_COLUMNS));
}
