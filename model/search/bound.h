/* bound.h: a time that no plan can beat in a budget, by the model's own costs. */
#pragma once

#include "model/predict.h"

double umt_lower_bound(const struct umt_scenario *scenario);
