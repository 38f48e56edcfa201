/* What dfh_error() returns. */
#pragma once

#include "common/base/error.h"

/* Long enough for sm to restart, short enough to report a set that is not running. */
enum { OPEN_TIMEOUT_MS = 2000 };

struct error *last_failure(void);
