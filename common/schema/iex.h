/* IEX TOPS 1.6 and DEEP 1.0, whose types do not clash. */
#pragma once

#include "common/schema/schema.h"

/* Every message begins with its type, a byte of flags or a code, and its time. */
enum { IEX_TIME_OFFSET = 2, IEX_HEADER_SIZE = 10 };

extern const struct schema iex_schema;
