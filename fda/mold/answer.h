/* Makes the one data packet that answers a MoldUDP64 request. */
#pragma once

#include "fda/mold/recall.h"
#include "fda/mold/stream.h"

enum answer_result {
    ANSWER_MADE,
    ANSWER_LATER, /* ask again when recall->epoch has changed */
    ANSWER_UNKNOWN_SESSION,
    ANSWER_OUT_OF_RANGE,
    ANSWER_IN_HOLE,
};

/* The packet holds as many of the wanted messages as fit, and stops before a hole and at `sent`. The caller
 * sets packet->bytes. */
enum answer_result answer_make(struct recall *recall, const struct progress *sent,
                               const struct mold_header *request, size_t size_limit,
                               struct mold_packet *packet);
