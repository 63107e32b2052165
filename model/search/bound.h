/* bound.h: an elapsed time that no plan can beat in a budget, by the model's own costs.
 *
 * The budget gives way to a price for holding a byte on the device during each operation. Every
 * block then follows its own cheapest schedule, and the sum of those, less the price of the whole
 * budget, is a bound whatever the prices are (Lagrangian relaxation). A few dozen passes over the
 * trace look for the prices that make it highest. */
#pragma once

#include "model/search/schedules.h"

double umt_lower_bound(const struct umt_scenario *scenario, struct umt_move_costs costs);
