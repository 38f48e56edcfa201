/* How messages lie inside a block: each as a SoupBinTCP sequenced-data packet, so that the commonest
 * source and the commonest customer need no work for each message. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/base/bytes.h"

enum { MESSAGE_MAX_SIZE = 65000, FRAME_HEADER_SIZE = 3, FRAME_TYPE = 'S' };

/* The whole frame, its header included. */
static inline size_t frame_size(const uint8_t *frame)
{
    return (size_t)load_be16(frame) + 2;
}

static inline size_t frame_message_size(const uint8_t *frame)
{
    return (size_t)load_be16(frame) - 1;
}

static inline const uint8_t *frame_message(const uint8_t *frame)
{
    return frame + FRAME_HEADER_SIZE;
}

/* Returns the end of the frame written. */
static inline uint8_t *frame_put(uint8_t *to, const void *message, size_t size)
{
    store_be16(to, (uint16_t)(size + 1));
    to[2] = FRAME_TYPE;
    memcpy(to + FRAME_HEADER_SIZE, message, size);
    return to + FRAME_HEADER_SIZE + size;
}
