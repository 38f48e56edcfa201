/* What every kind of source shares: the channel's writer, its counters and its alarms. Loop thread only. */
#pragma once

#include "common/channel/writer.h"
#include "common/daemon/daemon.h"

#define SLR_COUNTERS(X)                                                               \
    X(messages, COUNTER, "messages", "Messages published")                            \
    X(blocks, COUNTER, "blocks", "Blocks of messages published")                      \
    X(waits, COUNTER, "waits", "Times the ring stayed full for 10 ms")                \
    X(logins, COUNTER, "logins", "Logins that the source accepted")                   \
    X(duplicates, COUNTER, "messages", "Messages dropped since they had come before") \
    X(missing, COUNTER, "messages", "Messages declared as holes")

enum { SLR_COUNTERS(COUNTER_INDEX) };

struct receiver {
    struct daemon *daemon;
    const struct channel_config *config;
    struct writer writer;
    unsigned waits; /* for room, in a row */
};

struct source {
    bool (*start)(struct receiver *receiver, struct error *error); /* it leads to daemon_set_ready() */
    void (*tick)(void);
};

extern const struct source file_source;
extern const struct source soup_source;

/* As writer_make_room(), with a short wait. After false, return to the loop and try again. */
bool receiver_make_room(struct receiver *receiver);

void receiver_publish(struct receiver *receiver, size_t size, uint64_t count, uint64_t mark);
void receiver_declare_hole(struct receiver *receiver, uint64_t end_seq, uint64_t mark, const char *reason);

/* Ends the open session, if there is one, with `note`. */
void receiver_start_session(struct receiver *receiver, const struct session *session, const char *note);

/* `note` is empty after a clean end. */
void receiver_end_session(struct receiver *receiver, uint64_t mark, const char *note);

bool receiver_name_session(struct receiver *receiver, struct naming *naming, struct error *error);

void receiver_raise(struct receiver *receiver, const char *alarm, const struct error *why);
void receiver_clear(struct receiver *receiver, const char *alarm);
