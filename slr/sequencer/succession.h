/* The way in for packets: decides which session each belongs to, and when the source has gone on to another.
 * It opens no socket and reads no clock. */
#pragma once

#include "slr/sequencer/challenger.h"
#include "slr/sequencer/predecessor.h"

struct succession {
    struct receiver *receiver;
    struct sequencer sequencer;
    struct incumbent incumbent;
    bool is_idle;         /* the incumbent's last packet was a heartbeat */
    int64_t last_sent_ns; /* by the sender's clock */
    struct challenger challenger;
    int64_t naming_due_ns;
    struct predecessor predecessor;
};

/* Continues the channel's latest session if that came from the same kind of source, or the same capture.
 * The caller then sets the sequencer's `line_count` and `requester`. */
void succession_init(struct succession *succession, struct receiver *receiver);
void succession_fini(struct succession *succession);

/* False if it could not take the packet yet, for want of room or of sm. */
bool succession_take(struct succession *succession, const struct packet *packet, int64_t now_ns);

/* Does what is due, and returns when to call again: now_ns if it is waiting for room. Neither call flushes.
 */
int64_t succession_advance(struct succession *succession, int64_t now_ns);

/* The rest is for a capture, which has no timer and can wait. */
void succession_catch_up(struct succession *succession, int64_t now_ns);

/* Whether it is waiting for room or for sm. Give it no packet until succession_try_again(). */
bool succession_is_held_up(const struct succession *succession);
void succession_try_again(struct succession *succession);

/* At the end of a capture: settles all, and ends the session. False if it has to be called again. */
bool succession_finish(struct succession *succession, uint64_t last_offset, const char *note);
