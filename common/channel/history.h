/* A cursor's way to what has left the ring: it asks rax, then reads the segment that it is handed. */
#pragma once

#include "common/channel/attachment.h"
#include "common/channel/segment.h"
#include "common/control/messages.h"

struct history {
    int request_fd;
    int segment_fd;
    struct segment_reader reader;
    int64_t retry_ns; /* when it may ask again */
    int64_t pause_ns;
};

enum history_result {
    HISTORY_BLOCKS,
    HISTORY_WAIT,    /* the attachment will wake its owner */
    HISTORY_REFUSED, /* there is no such session */
};

void history_init(struct history *history);

/* Drops the request or the range in hand. */
void history_leave(struct history *history, struct attachment *attachment);

static inline bool history_is_in_use(const struct history *history)
{
    return history->request_fd >= 0 || history->segment_fd >= 0;
}

/* Fills `buffer` with whole, checked blocks, the first of which holds wanted->from unless they follow on from
 * the last call. Moves wanted->from on where wanted->since_ns allows, and clears that. */
enum history_result history_read(struct history *history, struct attachment *attachment,
                                 struct replay *wanted, uint8_t *buffer, size_t capacity, size_t *size);
