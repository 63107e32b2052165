/* bound.h: a time that no plan can beat in a budget, by the model's own costs. */
#pragma once

#include "model/prediction.h"

double umt_fixed_bound(const struct umt_scenario *scenario);
double umt_paging_bound(const struct umt_scenario *scenario);
