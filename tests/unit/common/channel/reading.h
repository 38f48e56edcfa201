/* Reads a cursor, and checks each thing that it delivers against the journal. */
#pragma once

#include "tests/unit/common/channel/peers.h"

struct reading {
    struct attachment *attachment;
    struct cursor *cursor;
    struct position at; /* of what must come next */
    bool has_session;
    const char *loss_reason; /* if not NULL, holes with this in their reason may replace what was published */
    uint64_t lost_count;
};

/* `at` is where the cursor must enter its first session. */
struct reading reading_open(struct attachment *attachment, const char *session, uint64_t from_seq,
                            struct position at);

/* One cursor_next(). */
enum cursor_event reading_step(struct reading *reading);

/* Lets rax answer, and sleeps, until the cursor has anything but CURSOR_WAIT to say. */
enum cursor_event reading_await(struct reading *reading);

/* Reads all that has been published, and checks that the cursor then waits at the head. */
void reading_catch_up(struct reading *reading);
