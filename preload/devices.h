/* devices.h: sets up what each GPU has to itself: its budget, its heap and its ballast. */
#pragma once

#include "preload/session.h"

/* Sets it up at its first use. Needs the session's mutex. */
struct device *devices_get(struct session *session, CUdevice ordinal);
