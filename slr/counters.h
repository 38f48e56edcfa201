/* What a source receiver counts. Each shows only the tables that apply to its source. */
#pragma once

#include "common/monitor/monitor.h"

#define SOURCE_COUNTERS(X)                                                            \
    X(messages, COUNTER, "messages", "Messages published")                            \
    X(blocks, COUNTER, "blocks", "Blocks of messages published")                      \
    X(waits, COUNTER, "waits", "Times the ring stayed full for 10 ms")                \
    X(logins, COUNTER, "logins", "Logins that the source accepted")                   \
    X(duplicates, COUNTER, "messages", "Messages dropped since they had come before") \
    X(missing, COUNTER, "messages", "Messages declared as holes")

#define LINE_COUNTERS(X, line, NAME)                                                                      \
    X(line##_packets, COUNTER, "packets", "Packets on line " NAME)                                        \
    X(line##_won, COUNTER, "messages", "Messages that came first on line " NAME)                          \
    X(line##_duplicates, COUNTER, "messages", "Messages on line " NAME " that had come before")           \
    X(line##_lost, COUNTER, "messages", "Messages that line " NAME " passed over: lost, or out of order") \
    X(line##_kernel_drops, COUNTER, "packets", "Packets on line " NAME " that the kernel had no room for")

#define PACKET_COUNTERS(X)                                                                      \
    X(malformed, COUNTER, "packets", "Packets dropped as malformed")                            \
    X(foreign, COUNTER, "packets", "Packets dropped for their sender, flow, session or number") \
    X(gaps, COUNTER, "gaps", "Times the feed skipped ahead")                                    \
    X(requests, COUNTER, "requests", "Re-requests sent")                                        \
    X(recovered, COUNTER, "messages", "Messages that came first from a re-request server")      \
    X(held, GAUGE, "packets", "Packets that are waiting behind a gap")                          \
    X(shed, COUNTER, "packets", "Packets dropped since too many were waiting")                  \
    X(kernel_drops, COUNTER, "packets", "Packets that the kernel had no room for")              \
    LINE_COUNTERS(X, a, "A")

#define SLR_COUNTERS(X) SOURCE_COUNTERS(X) PACKET_COUNTERS(X) LINE_COUNTERS(X, b, "B")

enum { SLR_COUNTERS(COUNTER_INDEX) };

/* Added to the index of one of line A's counters, it gives that line's. */
static inline int line_counters(unsigned line)
{
    return (int)line * (COUNTER_b_packets - COUNTER_a_packets);
}
