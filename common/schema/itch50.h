/* Nasdaq TotalView-ITCH 5.0, revision of April 2023. */
#pragma once

#include "common/schema/schema.h"

/* Every message begins with its type, a locate code, a tracking number and its time. */
enum { ITCH50_LOCATE_OFFSET = 1, ITCH50_TRACKING_OFFSET = 3, ITCH50_TIME_OFFSET = 5 };

extern const struct schema itch50_schema;
