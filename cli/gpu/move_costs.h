/* move_costs.h: for `calibrate`, time the runtime's own mover on chunks that change sides. */
#pragma once

#include "hints/handles.h"
#include "model/machine.h"

/* Sets `remaps`, `remap_bytes` and `duplex_share`, given the rates of copies. It needs a current
 * context, and changes nothing if it fails. */
bool umt_move_costs_measure(struct umt_handle_source *source, struct umt_machine *machine,
                            struct umt_error *err);
