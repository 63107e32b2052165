/* access_kind.h: how memory is accessed. Recordings and probes store these numbers. */
#pragma once

enum umt_access_kind { UMT_READ, UMT_WRITE, UMT_ATOMIC, UMT_ACCESS_KINDS };
