/* managed.h: what the commands need of the `managed` back end. */
#pragma once

#include "driver/driver.h"

/* Fails, with the cure, on a card that cannot page. */
bool umt_managed_check(const struct umt_driver *cu, CUdevice device, struct umt_error *err);
/* The one place where umtune asks for managed memory. It refuses in no-managed mode. */
CUresult umt_managed_allocate(const struct umt_driver *cu, CUdeviceptr *address, size_t bytes);
