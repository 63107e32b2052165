/* stress_kernels.h: host versions of tests/stress/kernels.cu. */
#pragma once

#include <stdbool.h>

#include "tests/stress/kernels.h"

bool fake_stress_fill(void **parameters);
bool fake_stress_update(void **parameters);
bool fake_stress_indirect(void **parameters);
bool fake_stress_resident(void **parameters);
