/* deep_binding.h: hooks for libraries that are opened with RTLD_DEEPBIND.
 *
 * Such a library finds the driver's functions, and glibc's dlsym, ahead of any preloaded ones. So
 * the driver's own table of symbols is made to point at the hooks. */
#pragma once

void deep_binding_prepare(void);
