/* selftest_program.h: the Unified Memory program that `selftest` runs, and its access log.
 *
 * The CPU fills one managed array, a kernel reads it, another adds 1 to each word, and the CPU
 * checks the result. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "support/error.h"

/* Asks the driver for real managed memory. Fails on a wrong result too. */
bool umt_selftest_program_run(uint64_t bytes, struct umt_error *err);
/* The same on plain memory, which the CPU reaches by copies. */
bool umt_selftest_program_run_plain(uint64_t bytes, struct umt_error *err);
/* What it does, as `umtune import` reads it. */
void umt_selftest_program_log(uint64_t bytes, FILE *out);
