/* A cursor whose next event can be looked at, and used a part at a time.
 *
 * A cursor that last said CURSOR_WAIT keeps waking its attachment's owner until it is asked again, so its
 * owner peeks on every turn, even one on which it can send nothing. */
#pragma once

#include "common/channel/cursor.h"

struct lookahead {
    struct cursor *cursor; /* NULL while closed */
    enum cursor_event event;
    struct delivery delivery;
};

static inline enum cursor_event lookahead_peek(struct lookahead *ahead)
{
    if (ahead->event == CURSOR_WAIT && ahead->cursor != NULL) {
        ahead->event = cursor_next(ahead->cursor, &ahead->delivery);
    }
    return ahead->event;
}

static inline void lookahead_pass(struct lookahead *ahead)
{
    ahead->event = CURSOR_WAIT;
}

static inline void lookahead_close(struct lookahead *ahead)
{
    if (ahead->cursor != NULL) {
        cursor_close(ahead->cursor);
    }
    *ahead = (struct lookahead){.event = CURSOR_WAIT};
}
