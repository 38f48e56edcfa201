/* What every kind of source shares: the channel's writer, its sessions, counters and alarms. Loop thread
 * only. */
#pragma once

#include "common/channel/writer.h"
#include "common/daemon/daemon.h"
#include "slr/counters.h"

#define NOTE_OF_NEW_FILE "its source was replaced before its end"
#define NOTE_OF_NEW_SESSION "the source went on to another session without ending it"
#define NOTE_OF_NEW_COUNT "the source started its count again"

struct receiver {
    struct daemon *daemon;
    const struct channel_config *config;
    struct writer writer;
    struct origin file; /* of the sessions that it starts; zero for a live source */
    unsigned waits;     /* for room, in a row */
};

struct source {
    bool (*start)(struct receiver *receiver, struct error *error); /* it leads to daemon_set_ready() */
    void (*tick)(void);
};

extern const struct source file_source;
extern const struct source capture_source;
extern const struct source soup_source;
extern const struct source udp_source;

static inline void receiver_count(struct receiver *receiver, int counter, uint64_t amount)
{
    counter_add(&receiver->daemon->monitor, counter, amount);
}

/* These count packets, and log the first. */
void receiver_drop_malformed(struct receiver *receiver, const char *why);
void receiver_drop_foreign(struct receiver *receiver, uint64_t count, const char *session);

/* As writer_make_room(), with a short wait. After false, return to the loop and try again. */
bool receiver_make_room(struct receiver *receiver);

void receiver_publish(struct receiver *receiver, size_t size, uint64_t count, uint64_t mark, int64_t recv_ns);
void receiver_declare_hole(struct receiver *receiver, uint64_t end_seq, uint64_t mark, const char *reason);

/* Tells consumers and the operator. `why` is NULL once the channel is live again. */
void receiver_set_stale(struct receiver *receiver, const char *why);

/* Whether a session came from this kind of source, this schema and, if there is one, this file. */
bool receiver_can_continue(const struct receiver *receiver, const struct session *session);

/* The latest such session that its source called `name`, among those that the ring remembers. */
bool receiver_find_upstream(const struct receiver *receiver, const char *name, struct session *session);

bool receiver_name_session(struct receiver *receiver, struct naming *naming, struct error *error);

/* Ends the open session, if there is one, with `note`. Both notices get `mark`. */
void receiver_start_session(struct receiver *receiver, const struct session *session, uint64_t mark,
                            const char *note);

/* Names and starts a session of a sequenced source. `taken_ns` dates a capture's. */
bool receiver_start_upstream(struct receiver *receiver, const struct upstream *upstream, int64_t taken_ns,
                             uint64_t mark, const char *note, struct error *error);

/* `note` is empty after a clean end. */
void receiver_end_session(struct receiver *receiver, uint64_t mark, const char *note);

void receiver_raise(struct receiver *receiver, const char *alarm, const struct error *why);
void receiver_clear(struct receiver *receiver, const char *alarm);
