/* The keys of a [channel] section that say how it is stored. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct store_config {
    bool persist;
    int64_t sync_interval_ns;
    uint64_t sync_count;  /* also sync once so many messages wait: 1 for `always`, 0 for never by count */
    int64_t retain_ns;    /* 0 for ever */
    uint64_t retain_size; /* 0 for no limit */
    bool compact;
};
