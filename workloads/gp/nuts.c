#include "workloads/gp/nuts.h"

#define MOST_DEPTH 10
#define DIVERGENT_ENERGY 1000

struct state {
    struct gp_position position;
    struct gp_vector momentum;
};

/* A stretch of trajectory, which grows at its `last` end. */
struct tree {
    struct state first, last;
    struct gp_position proposal;
    struct gp_vector momentum_sum;
    double log_weight;
};

struct trajectory {
    struct gp_chain *chain;
    double step; /* negative backwards in time */
    double first_energy;
    struct gp_transition transition;
};

struct gp_vector gp_chain_normal(struct gp_chain *chain)
{
    struct gp_vector normal = {0};
    for (int i = 0; i < chain->density->size; i++)
        normal.at[i] = umt_random_normal(&chain->random);
    return normal;
}

static double energy(const struct state *state)
{
    return gp_dot(state->momentum, state->momentum) / 2 - state->position.log_density;
}

static void kick(const struct gp_chain *chain, struct state *state, double time)
{
    state->momentum =
        gp_plus(state->momentum, time,
                gp_transpose_times(&chain->factor, chain->density->size, state->position.gradient));
}

static bool leapfrog(struct trajectory *trajectory, struct state state, struct tree *leaf)
{
    struct gp_chain *chain = trajectory->chain;
    kick(chain, &state, trajectory->step / 2);
    struct gp_vector velocity = gp_times(&chain->factor, chain->density->size, state.momentum);
    state.position = gp_density_at(chain->density,
                                   gp_plus(state.position.logarithms, trajectory->step, velocity));
    kick(chain, &state, trajectory->step / 2);

    double log_weight = trajectory->first_energy - energy(&state);
    bool stable = log_weight > -DIVERGENT_ENERGY;
    *leaf = (struct tree){state, state, state.position, state.momentum, log_weight};
    trajectory->transition.steps++;
    trajectory->transition.acceptance += stable ? exp(fmin(log_weight, 0)) : 0;
    trajectory->transition.divergent = !stable;
    return stable;
}

static bool no_u_turn(const struct state *first, const struct state *last, struct gp_vector sum)
{
    return gp_dot(first->momentum, sum) > 0 && gp_dot(last->momentum, sum) > 0;
}

/* Appends `next`, and returns false at a U-turn. `biased` favours its proposal, to move farther. */
static bool join(struct gp_chain *chain, struct tree *tree, const struct tree *next, bool biased)
{
    double both = fmax(tree->log_weight, next->log_weight) +
                  log1p(exp(-fabs(tree->log_weight - next->log_weight)));
    if (umt_random_uniform(&chain->random) <
        exp(next->log_weight - (biased ? tree->log_weight : both)))
        tree->proposal = next->proposal;
    /* The two checks across the seam catch a whole turn, which the ends alone would miss. */
    struct gp_vector sum = gp_plus(tree->momentum_sum, 1, next->momentum_sum);
    bool straight =
        no_u_turn(&tree->first, &next->last, sum) &&
        no_u_turn(&tree->first, &next->first,
                  gp_plus(tree->momentum_sum, 1, next->first.momentum)) &&
        no_u_turn(&tree->last, &next->last, gp_plus(next->momentum_sum, 1, tree->last.momentum));
    tree->last = next->last;
    tree->momentum_sum = sum;
    tree->log_weight = both;
    return straight;
}

/* Takes 2^depth steps onwards from `from`. Fails at a divergence or a U-turn among them. */
static bool build(struct trajectory *trajectory, const struct state *from, unsigned depth,
                  struct tree *tree)
{
    if (depth == 0)
        return leapfrog(trajectory, *from, tree);
    struct tree next;
    return build(trajectory, from, depth - 1, tree) &&
           build(trajectory, &tree->last, depth - 1, &next) &&
           join(trajectory->chain, tree, &next, false);
}

struct gp_transition gp_nuts_transition(struct gp_chain *chain)
{
    struct state start = {chain->position, gp_chain_normal(chain)};
    struct trajectory trajectory = {chain, chain->step_size, .first_energy = energy(&start)};
    struct tree tree = {start, start, start.position, start.momentum, 0}, next;
    for (unsigned depth = 0; depth < MOST_DEPTH; depth++) {
        if (umt_random_below(&chain->random, 2)) {
            struct state first = tree.first;
            tree.first = tree.last;
            tree.last = first;
            trajectory.step = -trajectory.step;
        }
        if (!build(&trajectory, &tree.last, depth, &next) || !join(chain, &tree, &next, true))
            break;
    }
    chain->position = tree.proposal;
    trajectory.transition.acceptance /= trajectory.transition.steps;
    return trajectory.transition;
}
