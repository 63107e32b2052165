/* address_dependence.h: what decides which addresses a kernel touches.
 *
 * In many kernels that is the grid, the block and parts of the parameters: no value from memory, a
 * clock or the scheduler reaches an address, nor a branch around an access. Two launches that agree
 * in those make the same accesses, whatever their data. Where it cannot tell, the analysis says no.
 */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "ptxrewrite/parser.h"
#include "support/map.h"

/* True if the kernel's addresses depend on its launch alone; then fills the empty `fields` with
 * those that take part, in order and apart. `variables` is as in `struct umt_ptx_symbols`. */
bool umt_addresses_follow_from_launch(const struct umt_function *kernel,
                                      const struct umt_map *variables, umt_fields *fields);
