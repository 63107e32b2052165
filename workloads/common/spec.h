/* spec.h: the SPEC of an option like --generate, such as n=1e6,seed=7, read into a table of
 * options. */
#pragma once

#include "support/options.h"

UMT_BEGIN_C

/* Reads "key=value,key=value". A word without a value, followed by a comma or colon, is short for
 * "kind=word", so that "mesh:seed=2" works where a key is named `kind`. No key may be text. A
 * message begins with `option`. */
bool umt_spec_parse(const char *option, const char *spec, const struct umt_option *settings,
                    struct umt_error *err);

UMT_END_C
