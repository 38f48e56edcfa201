/* What a Mold customer's agent counts. */
#pragma once

#include "fda/agent.h"

#define MOLD_COUNTERS(X)                                                                           \
    X(packets, COUNTER, "packets", "Packets sent, heartbeats and end markers included")            \
    X(send_failures, COUNTER, "attempts", "Attempts to send that failed and were repeated")        \
    X(holes, COUNTER, "holes", "Holes in the channel, at which the numbers jump")                  \
    X(requests, COUNTER, "requests", "Packets received on the request port")                       \
    X(answers, COUNTER, "requests", "Requests answered")                                           \
    X(resent, COUNTER, "messages", "Messages in those answers")                                    \
    X(forbidden, COUNTER, "requests", "Requests from an address outside allow")                    \
    X(malformed, COUNTER, "requests", "Packets that were not requests")                            \
    X(unknown_session, COUNTER, "requests", "Requests for a session that has not been sent")       \
    X(out_of_range, COUNTER, "requests", "Requests for number 0, or past what has been sent")      \
    X(unavailable, COUNTER, "requests", "Requests inside a hole, or whose answer could not leave") \
    X(shed, COUNTER, "requests", "Requests dropped because too many waited, or for too long")

enum { BEFORE_MOLD_COUNTERS = AGENT_COUNTER_COUNT - 1, MOLD_COUNTERS(COUNTER_INDEX) };
