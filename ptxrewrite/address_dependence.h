/* address_dependence.h: what decides which addresses a kernel touches.
 *
 * In many kernels that is the grid, the block and some of the parameters: no value from memory, a
 * clock or the scheduler reaches an address, nor a branch around an access. Two launches that agree
 * in those make the same accesses, whatever their data. Where it cannot tell, the analysis says no.
 */
#pragma once

#include "ptxrewrite/parser.h"
#include "support/map.h"
#include "support/numbers.h"

/* A parameter's bit in a set of them. The last bit stands for all the rest too. */
static inline uint64_t umt_parameter_bit(size_t index)
{
    return UINT64_C(1) << UMT_MIN(index, (size_t)63);
}

/* True if the kernel's addresses depend on its launch alone; then sets the parameters that take
 * part. `variables` is as in `struct umt_ptx_symbols`. */
bool umt_addresses_follow_from_launch(const struct umt_function *kernel,
                                      const struct umt_map *variables, uint64_t *parameters);
