#pragma once

#include "common/monitor/monitor.h"

#define FSS_COUNTERS(X)                                                                        \
    X(bytes_stored, COUNTER, "bytes", "Bytes of blocks written to segments")                   \
    X(syncs, COUNTER, "syncs", "Times that a channel's data was forced to disk")               \
    X(segments_compacted, COUNTER, "segments", "Segments replaced by their compacted form")    \
    X(segments_refilled, COUNTER, "segments", "Losses fetched again from a re-request server") \
    X(segments_expired, COUNTER, "segments", "Segments deleted by retain or retain_size")      \
    X(messages_lost, COUNTER, "messages", "Messages that left a ring without being in the store")

enum { FSS_COUNTERS(COUNTER_INDEX) };
