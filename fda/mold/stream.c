#include "fda/mold/stream.h"

#include <inttypes.h>

#include "fda/mold/counters.h"

enum {
    HEARTBEAT_INTERVAL_NS = NS_PER_S,
    FIRST_HEARTBEAT_NS = 100 * NS_PER_MS, /* time for history to answer, if there are messages to send */
    REOPEN_PAUSE_NS = NS_PER_S,
};

static const char unreadable_alarm[] = "channel_unreadable";

/* `seq_if_new` is for a stream that has no session to go back to. */
static void open_cursor(struct stream *stream, uint64_t seq_if_new)
{
    const struct progress *packed = &stream->packed;
    struct attachment *attachment = stream->agent->attachment;
    stream->ahead.cursor = packed->session.ordinal != 0
                               ? cursor_open(attachment, packed->session.name, packed->next_seq)
                               : cursor_open(attachment, NULL, seq_if_new);
    stream->state = STREAM_OPENING;
}

static void start_afresh(struct stream *stream)
{
    log_line("the channel no longer has session %s; starting with its current one",
             stream->packed.session.name);
    lookahead_close(&stream->ahead);
    stream->packed = (struct progress){.next_seq = 0};
    stream->signal_ns = DUE_NEVER;
    open_cursor(stream, 1);
}

static bool is_resuming(const struct stream *stream)
{
    return stream->state == STREAM_OPENING && stream->packed.session.ordinal != 0;
}

static void enter_session(struct stream *stream, uint64_t seq, int64_t now_ns)
{
    const struct session *session = &stream->ahead.cursor->session;
    if (is_resuming(stream) && !identity_equal(session->identity, stream->packed.session.identity)) {
        start_afresh(stream);
        return;
    }
    log_line("sending session %s from number %" PRIu64, session->name, seq);
    stream->packed = (struct progress){*session, seq};
    stream->state = STREAM_READING;
    stream->has_ended = false;
    stream->signal_ns = now_ns + FIRST_HEARTBEAT_NS;
}

static void end_session(struct stream *stream, uint64_t end_seq, int64_t now_ns)
{
    /* After a hole of unknown length, receivers must not be sent asking for numbers without end. */
    if (end_seq < SEQ_LIMIT) {
        stream->packed.next_seq = end_seq;
    }
    stream->has_ended = true;
    stream->end_markers_owed = END_MARKERS;
    stream->signal_ns = now_ns;
}

static void note_hole(const struct stream *stream, const struct delivery *hole)
{
    log_line("session %s jumps over the hole from %" PRIu64 " to %" PRIu64 " (%s)",
             stream->packed.session.name, hole->first_seq, hole->first_seq + hole->count - 1,
             (const char *)hole->bytes);
    counter_add(stream->agent->monitor, COUNTER_holes, 1);
}

static void meet_failure(struct stream *stream, int64_t now_ns)
{
    if (is_resuming(stream)) {
        start_afresh(stream);
        return;
    }
    alarm_raise(stream->agent->monitor, unreadable_alarm, stream->agent->config->name, "%s",
                stream->ahead.cursor->problem.text);
    lookahead_close(&stream->ahead);
    stream->state = STREAM_BROKEN;
    stream->reopen_ns = now_ns + REOPEN_PAUSE_NS;
}

/* Any event but messages. */
static void take_notice(struct stream *stream, int64_t now_ns)
{
    enum cursor_event event = stream->ahead.event;
    const struct delivery *delivery = &stream->ahead.delivery;
    lookahead_pass(&stream->ahead);
    if (event == CURSOR_SESSION) {
        enter_session(stream, delivery->first_seq, now_ns);
    } else if (event == CURSOR_HOLE) {
        note_hole(stream, delivery);
    } else if (event == CURSOR_END) {
        end_session(stream, delivery->first_seq, now_ns);
    } else if (event == CURSOR_FAILED) {
        meet_failure(stream, now_ns);
    }
}

/* NULL if the batch is full. */
static uint8_t *room_in(struct batch *batch)
{
    if (batch->count == 0) {
        return batch->bytes;
    }
    const struct mold_packet *last = &batch->packets[batch->count - 1];
    uint8_t *end = last->bytes + last->size;
    return batch->count < BATCH_PACKETS && end < batch->bytes + BATCH_BYTES ? end : NULL;
}

static struct mold_packet *add_packet(struct batch *batch)
{
    uint8_t *room = room_in(batch);
    batch->packets[batch->count] = (struct mold_packet){.bytes = room, .size = MOLD_HEADER_SIZE};
    return &batch->packets[batch->count++];
}

/* It closes when it is full or the messages run out. */
static void add_data(struct stream *stream, struct batch *batch, int64_t now_ns)
{
    struct mold_packet *packet = add_packet(batch);
    struct delivery *delivery = &stream->ahead.delivery;
    uint64_t first_seq = delivery->first_seq;
    while (lookahead_peek(&stream->ahead) == CURSOR_MESSAGES) {
        uint16_t count_before = packet->count;
        size_t taken = mold_add_frames(packet, stream->agent->config->mold.packet_size, MOLD_MAX_COUNT,
                                       delivery->bytes, delivery->size);
        if (taken < delivery->size) {
            delivery->first_seq += packet->count - count_before;
            delivery->count -= packet->count - count_before;
            delivery->bytes += taken;
            delivery->size -= taken;
            break;
        }
        lookahead_pass(&stream->ahead);
    }
    mold_put_header(packet->bytes, stream->packed.session.name, first_seq, packet->count);
    stream->packed.next_seq = first_seq + packet->count;
    stream->signal_ns = now_ns + HEARTBEAT_INTERVAL_NS;
    allowance_spend(&stream->allowance, packet->size, now_ns);
}

static void add_signal(struct stream *stream, struct batch *batch, int64_t now_ns)
{
    mold_put_header(add_packet(batch)->bytes, stream->packed.session.name, stream->packed.next_seq,
                    stream->has_ended ? MOLD_END_OF_SESSION : 0);
    stream->end_markers_owed -= stream->end_markers_owed > 0;
    stream->signal_ns =
        now_ns + (stream->end_markers_owed > 0 ? END_MARKER_INTERVAL_NS : HEARTBEAT_INTERVAL_NS);
}

void stream_fill(struct stream *stream, struct batch *batch, int64_t now_ns)
{
    batch->count = 0;
    if (stream->state == STREAM_BROKEN && now_ns >= stream->reopen_ns) {
        open_cursor(stream, 1);
    }
    while (stream->end_markers_owed == 0 && lookahead_peek(&stream->ahead) != CURSOR_WAIT) {
        if (stream->ahead.event != CURSOR_MESSAGES) {
            take_notice(stream, now_ns);
        } else if (room_in(batch) != NULL && allowance_due_ns(&stream->allowance) <= now_ns) {
            add_data(stream, batch, now_ns);
        } else {
            break;
        }
    }
    if (batch->count == 0 && now_ns >= stream->signal_ns) {
        add_signal(stream, batch, now_ns);
    }
}

int64_t stream_due_ns(struct stream *stream)
{
    enum cursor_event event = lookahead_peek(&stream->ahead);
    if (stream->state == STREAM_BROKEN) {
        return MIN(stream->signal_ns, stream->reopen_ns);
    }
    if (event == CURSOR_WAIT || stream->end_markers_owed > 0) {
        return stream->signal_ns;
    }
    return event == CURSOR_MESSAGES ? MIN(stream->signal_ns, allowance_due_ns(&stream->allowance)) : DUE_NOW;
}

void stream_tick(const struct stream *stream)
{
    const struct agent *agent = stream->agent;
    const struct progress *packed = &stream->packed;
    bool is_reading = stream->state == STREAM_READING;
    counter_set(agent->monitor, COUNTER_lag, agent_lag(agent, &packed->session, packed->next_seq));
    counter_set(agent->monitor, COUNTER_replaying, is_reading && !cursor_is_live(stream->ahead.cursor));
    if (is_reading) {
        alarm_clear(agent->monitor, unreadable_alarm, agent->config->name);
    }
}

void stream_open(struct stream *stream, struct agent *agent, const struct progress *earlier)
{
    *stream = (struct stream){
        .agent = agent,
        .packed = *earlier,
        .allowance = allowance_of_bandwidth(agent->config->bandwidth),
        .signal_ns = DUE_NEVER,
    };
    open_cursor(stream, agent->config->mold.start_at == START_AT_LIVE ? 0 : 1);
}

void stream_close(struct stream *stream)
{
    lookahead_close(&stream->ahead);
}
