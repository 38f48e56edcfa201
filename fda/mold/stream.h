/* Turns a channel into paced MoldUDP64 packets: data, heartbeats and end markers, session after session.
 * Opens no socket and reads no clock. */
#pragma once

#include "common/wire/mold.h"
#include "fda/agent.h"
#include "fda/mold/allowance.h"
#include "fda/mold/lookahead.h"

enum { BATCH_PACKETS = 64, BATCH_BYTES = 64 * 1024 };

/* A session's end is said this often, this far apart, before the next session may begin. */
enum { END_MARKERS = 5, END_MARKER_INTERVAL_NS = 50 * NS_PER_MS };

/* Packets of one session, for one system call. */
struct batch {
    size_t count;
    struct mold_packet packets[BATCH_PACKETS];
    uint8_t bytes[BATCH_BYTES + MOLD_LARGEST_PACKET];
};

/* How far a stream has come. */
struct progress {
    struct session session; /* ordinal 0 before the first */
    uint64_t next_seq;
};

enum stream_state {
    STREAM_OPENING,
    STREAM_READING,
    STREAM_BROKEN, /* its cursor has failed, and is opened again after a pause */
};

struct stream {
    struct agent *agent;
    enum stream_state state;
    struct lookahead ahead;
    struct progress packed;
    struct allowance allowance;
    bool has_ended; /* the session of `packed` */
    unsigned end_markers_owed;
    int64_t signal_ns; /* when a heartbeat or end marker is due */
    int64_t reopen_ns;
};

/* Carries on after `earlier`. If that names no session, the customer is new. */
void stream_open(struct stream *stream, struct agent *agent, const struct progress *earlier);
void stream_close(struct stream *stream);

/* Replaces the batch, all of which must have been sent, with what is due now. */
void stream_fill(struct stream *stream, struct batch *batch, int64_t now_ns);

/* Keeps the gauges and the alarm up to date. */
void stream_tick(const struct stream *stream);

/* When stream_fill() will have something to do, unless the channel stirs first. Call it on every turn. */
int64_t stream_due_ns(struct stream *stream);
