/* linkage.h: brackets for a C header that CUDA C++ includes too. */
#pragma once

#ifdef __cplusplus
#define UMT_BEGIN_C extern "C" {
#define UMT_END_C }
#else
#define UMT_BEGIN_C
#define UMT_END_C
#endif

#define UMT_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))
