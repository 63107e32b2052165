/* Generated observations. Variable j is
 *
 *     sqrt(h) (loadings . factors) + sqrt(1 - h) own(j),  own(j) = w own(parent) + sqrt(1 - w^2) e
 *
 * where h, its share from the hidden factors, varies by variable, and its parent is an earlier one.
 * Loadings have both signs and fall off from factor to factor. So most pairs are correlated, and
 * many need a long search for a separator, as in real expression data. */
#include <stdlib.h>

#include "support/memory.h"
#include "workloads/common/messages.h"
#include "workloads/common/random.h"
#include "workloads/common/spec.h"
#include "workloads/pcstable/observations.h"

#define MOST_FACTORS 64
#define LEAST_SHARE 0.3
#define MOST_SHARE 0.95
#define PARENT_WEIGHT 0.6

struct variable {
    size_t parent;
    double own_weight;
};

struct pc_recipe pc_recipe_parse(const char *spec)
{
    struct pc_recipe recipe = {.variables = 1000, .observations = 100, .factors = 8, .seed = 1};
    const struct umt_option settings[] = {
        {"variables", .count = &recipe.variables, .least = 2, .most = PC_MOST_VARIABLES},
        {"observations", .count = &recipe.observations, .least = PC_LEAST_OBSERVATIONS,
         .most = 1e9},
        {"factors", .count = &recipe.factors, .least = 0, .most = MOST_FACTORS},
        {"seed", .count = &recipe.seed},
        {0},
    };
    struct umt_error err;
    if (!umt_spec_parse("--generate", spec, settings, &err))
        umt_wrong_call("%s", err.message);
    return recipe;
}

static struct variable draw_variable(struct umt_random *random, size_t number, size_t factors,
                                     double *loadings)
{
    double share = LEAST_SHARE + (MOST_SHARE - LEAST_SHARE) * umt_random_uniform(random);
    double squares = 0;
    for (size_t f = 0; f < factors; f++) {
        loadings[f] = umt_random_normal(random) / sqrt((double)f + 1);
        squares += loadings[f] * loadings[f];
    }
    for (size_t f = 0; f < factors; f++)
        loadings[f] *= sqrt(share / squares);
    return (struct variable){umt_random_below(random, number), sqrt(1 - share)};
}

static void draw_observation(const struct pc_recipe *recipe, const struct variable *variables,
                             const double *loadings, size_t row, double *values)
{
    struct umt_random random = {umt_mix(umt_mix(recipe->seed) + row + 1)};
    double factors[MOST_FACTORS], noise_weight = sqrt(1 - PARENT_WEIGHT * PARENT_WEIGHT);
    for (size_t f = 0; f < recipe->factors; f++)
        factors[f] = umt_random_normal(&random);
    values[0] = umt_random_normal(&random);
    for (size_t j = 1; j < recipe->variables; j++)
        values[j] =
            PARENT_WEIGHT * values[variables[j].parent] + noise_weight * umt_random_normal(&random);
    for (size_t j = 0; j < recipe->variables; j++) {
        values[j] *= variables[j].own_weight;
        for (size_t f = 0; f < recipe->factors; f++)
            values[j] += loadings[j * recipe->factors + f] * factors[f];
    }
}

struct umt_table pc_observations_generate(const struct pc_recipe *recipe)
{
    struct umt_table table = {.rows = recipe->observations, .columns = recipe->variables};
    table.values = umt_calloc(table.rows * table.columns, sizeof *table.values);
    table.names = umt_calloc(table.columns, sizeof *table.names);
    struct variable *variables = umt_calloc(table.columns, sizeof *variables);
    double *loadings = umt_calloc(table.columns * recipe->factors, sizeof *loadings);
    struct umt_random random = {recipe->seed};
    for (size_t j = 0; j < table.columns; j++)
        variables[j] = draw_variable(&random, j, recipe->factors, loadings + j * recipe->factors);
#pragma omp parallel for
    for (size_t row = 0; row < table.rows; row++)
        draw_observation(recipe, variables, loadings, row, table.values + row * table.columns);
    free(variables);
    free(loadings);
    return table;
}
