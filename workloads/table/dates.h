/* dates.h: a date in a cell, as its decimal year: noon of 2 July 2023 is 2023.5. */
#pragma once

#include "support/cells.h"

/* `month_first` says how 3/4/2024 and 3-4-2024 are meant. A year has four digits. */
bool date_read(struct cell cell, bool month_first, double *year);
/* In either order. */
bool is_date(struct cell cell);
