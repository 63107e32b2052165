/* print.h: predictions and tunings, for people and as JSON.
 *
 * The JSON functions write members into an object that the caller has opened, and may add to. */
#pragma once

#include "model/search.h"
#include "support/json.h"

void umt_prediction_print(const struct umt_prediction *prediction, FILE *out);
void umt_prediction_json(const struct umt_prediction *prediction, struct umt_json *json);

void umt_findings_print(const struct umt_findings *findings, const char *title, FILE *out);
void umt_findings_json(const struct umt_findings *findings, struct umt_json *json);

/* The rule as a plan spells it, for the caller to free. */
char *umt_rule_text(const struct umt_rule *rule);

/* `best` is the number of the choice to show: 0, unless real runs found another faster. */
void umt_tuning_print(const struct umt_tuning *tuning, size_t best, FILE *out);
void umt_tuning_json(const struct umt_tuning *tuning, size_t best, struct umt_json *json);
