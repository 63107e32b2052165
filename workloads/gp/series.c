#include "workloads/gp/series.h"

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "workloads/common/random.h"
#include "workloads/common/spec.h"

/* Squares and their sums must stay finite. */
#define LARGEST_VALUE 1e100
/* Of x + x^2 - x^3 + 100 sin 2x, for x uniform on [-10, 10]. */
#define EXAMPLE_MEAN (100.0 / 3)
#define EXAMPLE_DEVIATION 383.8064

static struct gp_series series_with_room(size_t count, int dimensions)
{
    return (struct gp_series){.dimensions = dimensions,
                              .x = umt_calloc(count * dimensions, sizeof(double)),
                              .y = umt_calloc(count, sizeof(double)),
                              .y_scale = 1};
}

static bool take_rows(const struct umt_table *table, struct gp_series *series,
                      struct umt_error *err)
{
    for (size_t row = 0; row < table->rows; row++) {
        const double *values = table->values + row * table->columns;
        bool missing = false, too_large = false;
        for (size_t column = 0; column < table->columns; column++) {
            missing |= isnan(values[column]) != 0;
            too_large |= fabs(values[column]) > LARGEST_VALUE;
        }
        if (missing) {
            series->skipped_rows++;
            continue;
        }
        if (too_large)
            return umt_fail(err, "line %llu holds a value beyond %g; use a larger unit",
                            (unsigned long long)table->lines[row], LARGEST_VALUE);
        if (series->count == GP_MOST_POINTS)
            return umt_fail(err,
                            "it has more than %d rows, the most that can be used; take a sample",
                            GP_MOST_POINTS);
        size_t dimensions = series->dimensions;
        memcpy(series->x + series->count * dimensions, values, dimensions * sizeof *values);
        series->y[series->count++] = table->columns > dimensions ? values[dimensions] : 0;
    }
    return series->count > 0 || umt_fail(err, "every row lacks a value; check --x and --y");
}

bool gp_series_read(const char *path, const struct umt_table_opts *opts, int dimensions,
                    struct gp_series *series, struct umt_error *err)
{
    struct umt_table table;
    if (!umt_table_read(path, opts, &table, err))
        return false;
    *series = series_with_room(table.rows, dimensions);
    bool ok = take_rows(&table, series, err) || umt_fail(err, "%s: %s", path, err->message);
    umt_table_free(&table);
    if (!ok)
        gp_series_free(series);
    return ok;
}

bool gp_series_generate(const char *spec, struct gp_series *series, struct umt_error *err)
{
    uint64_t count = 1024;
    double noise = 0.1;
    struct umt_random random = {1};
    const struct umt_option keys[] = {
        {"n", .count = &count, .least = 1, .most = GP_MOST_POINTS},
        {"noise", .number = &noise, .most = 1e6},
        {"seed", .count = &random.state},
        {0},
    };
    if (!umt_spec_parse("--generate", spec, keys, err))
        return false;
    *series = series_with_room(count, 1);
    series->count = (int)count;
    for (int i = 0; i < series->count; i++) {
        double x = series->x[i] = 20 * umt_random_uniform(&random) - 10;
        double signal =
            (x + x * x - x * x * x + 100 * sin(2 * x) - EXAMPLE_MEAN) / EXAMPLE_DEVIATION;
        series->y[i] = signal + noise * umt_random_normal(&random);
    }
    return true;
}

bool gp_series_standardize(struct gp_series *series, struct umt_error *err)
{
    /* Measured from the first value, a constant y has a deviation of exactly 0. */
    double shift = 0, squares = 0;
    for (int i = 0; i < series->count; i++)
        shift += series->y[i] - series->y[0];
    double mean = series->y[0] + shift / series->count;
    for (int i = 0; i < series->count; i++)
        squares += (series->y[i] - mean) * (series->y[i] - mean);
    if (squares == 0)
        return umt_fail(err, "y is %g in every row, so it cannot be standardized; check --y", mean);
    series->y_offset = mean;
    series->y_scale = sqrt(squares / series->count);
    for (int i = 0; i < series->count; i++)
        series->y[i] = (series->y[i] - mean) / series->y_scale;
    return true;
}

double gp_series_size(const struct gp_series *series)
{
    double squares = 0;
    for (int i = 0; i < series->count; i++)
        squares += series->y[i] * series->y[i];
    return sqrt(squares / series->count);
}

double gp_series_range(const struct gp_series *series, int dimension)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (int i = 0; i < series->count; i++) {
        lowest = fmin(lowest, series->x[i * series->dimensions + dimension]);
        highest = fmax(highest, series->x[i * series->dimensions + dimension]);
    }
    return highest - lowest;
}

void gp_series_free(struct gp_series *series)
{
    free(series->x);
    free(series->y);
    *series = (struct gp_series){0};
}
