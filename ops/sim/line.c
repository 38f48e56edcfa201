#include "ops/sim/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "common/daemon/loop.h"
#include "ops/sim/packet.h"
#include "ops/sim/sender.h"

enum { SLOT_COUNT = SIM_MAX_LATENESS + 1 };

_Static_assert(2 * SLOT_COUNT + 1 <= SIM_SEND_BATCH, "every slot twice and a marker fit in the room made");

/* A packet from its making until its turn, which is later for one that is reordered. */
struct slot {
    bool is_waiting;
    uint64_t turn;
    struct sim_fate fate;
    struct sim_packet packet;
};

/* Of data packets, but for the last. */
struct tally {
    uint64_t sent;
    uint64_t lost;
    uint64_t dropped;
    uint64_t in_outages;
    uint64_t duplicated;
    uint64_t reordered;
    uint64_t signals_sent;
};

struct sim_line {
    const struct sim_session *session;
    enum sim_part part;
    struct timer *idle;
    int64_t active_ns; /* when it last sent, as far as it knows: a lost packet counts */
    uint64_t turn;     /* data packets so far */
    uint64_t heartbeats;
    uint64_t end_markers;
    struct tally tally;
    struct sim_reader reader;
    struct slot slots[SLOT_COUNT];
    struct sim_sender sender;
};

static struct slot *next_slot(struct sim_line *line)
{
    return &line->slots[line->turn % SLOT_COUNT];
}

/* Packets are made ahead of their time, so that the pace has no say in what they hold. */
static void make_next_packet(struct sim_line *line)
{
    const struct sim_plan *plan = line->session->plan;
    const struct sim_line_plan *own = &plan->lines[line->part];
    struct sim_packing packing = {.session = plan->session, .count_limit = own->per_packet};
    if (own->per_packet == 0) {
        packing.count_limit = sim_mixed_count(plan->faults.seed, own->mix_of, line->reader.seq);
        packing.pauses_of = plan->schema;
    }
    sim_packet_fill(&next_slot(line)->packet, &line->reader, packing);
}

static void send_slot(struct sim_line *line, struct slot *slot, int64_t now_ns)
{
    slot->is_waiting = false;
    if (sim_session_is_down(line->session, line->part, now_ns)) {
        line->tally.in_outages++;
        return;
    }
    sim_sender_add(&line->sender, slot->packet.bytes, slot->packet.size);
    if (slot->fate.is_duplicated) {
        sim_sender_add(&line->sender, slot->packet.bytes, slot->packet.size);
    }
    line->tally.sent++;
    line->tally.duplicated += slot->fate.is_duplicated;
    line->tally.reordered += slot->fate.lateness > 0;
}

/* The newest goes first, so that a late packet follows the one whose turn it shares. */
static void send_waiting(struct sim_line *line, uint64_t through_turn, int64_t now_ns)
{
    for (unsigned age = 0; age < SLOT_COUNT; age++) {
        struct slot *slot = &line->slots[(line->turn + SLOT_COUNT - age) % SLOT_COUNT];
        if (slot->is_waiting && slot->turn <= through_turn) {
            send_slot(line, slot, now_ns);
        }
    }
}

static void take_turn(struct sim_line *line, int64_t now_ns)
{
    struct slot *slot = next_slot(line);
    struct sim_range messages = {slot->packet.seq, slot->packet.seq + slot->packet.count - 1};
    slot->fate = sim_faults_fate(&line->session->plan->faults, line->part, messages);
    slot->is_waiting = slot->fate.kind == FATE_SENT;
    slot->turn = line->turn + slot->fate.lateness;
    line->tally.lost += slot->fate.kind == FATE_LOST;
    line->tally.dropped += slot->fate.kind == FATE_DROPPED;
    bool is_last = messages.last_seq == line->session->tape.count;
    send_waiting(line, is_last ? UINT64_MAX : line->turn, now_ns);
    line->turn++;
    line->active_ns = now_ns;
    make_next_packet(line);
}

/* A heartbeat, or in its place an end marker. */
static void send_signal(struct sim_line *line, int64_t now_ns)
{
    const struct sim_session *session = line->session;
    send_waiting(line, UINT64_MAX, now_ns);
    enum sim_signal signal = session->has_ended ? SIM_END_MARKER : SIM_HEARTBEAT;
    uint64_t ordinal = session->has_ended ? line->end_markers++ : line->heartbeats++;
    if (!sim_faults_lose(&session->plan->faults, line->part, signal, ordinal) &&
        !sim_session_is_down(session, line->part, now_ns)) {
        uint8_t header[MOLD_HEADER_SIZE];
        sim_packet_write_header(header, session->plan->session, next_slot(line)->packet.seq,
                                session->has_ended ? MOLD_END_OF_SESSION : 0);
        sim_sender_add(&line->sender, header, sizeof header);
        line->tally.signals_sent++;
    }
}

static void on_idle(void *context)
{
    struct sim_line *line = context;
    int64_t now_ns = clock_monotonic_ns();
    int64_t interval_ns = line->session->plan->heartbeat_ns;
    if (now_ns - line->active_ns >= interval_ns) {
        line->active_ns = now_ns;
        if (sim_sender_make_room(&line->sender)) {
            send_signal(line, now_ns);
            sim_sender_flush(&line->sender);
        }
    }
    timer_start(line->idle, line->active_ns + interval_ns - now_ns);
}

struct sim_line *sim_line_open(const struct sim_session *session, enum sim_part part, struct error *error)
{
    struct sim_line *line = memory_zeroed(sizeof *line);
    if (!sim_sender_open(&line->sender, &session->plan->lines[part], session->plan->hops, error)) {
        free(line);
        return NULL;
    }
    line->session = session;
    line->part = part;
    line->idle = timer_open(on_idle, line);
    return line;
}

void sim_line_close(struct sim_line *line)
{
    timer_stop(line->idle);
    sim_sender_close(&line->sender);
    free(line);
}

void sim_line_start(struct sim_line *line)
{
    sim_reader_init(&line->reader, &line->session->tape);
    sim_reader_seek(&line->reader, line->session->present.seq);
    make_next_packet(line);
    line->active_ns = clock_monotonic_ns();
    timer_start(line->idle, line->session->plan->heartbeat_ns);
}

bool sim_line_follow(struct sim_line *line, int64_t now_ns)
{
    const struct sim_session *session = line->session;
    while (sim_sender_make_room(&line->sender)) {
        const struct sim_packet *next = &next_slot(line)->packet;
        if (next->count > 0 && next->seq + next->count <= session->present.seq) {
            take_turn(line, now_ns);
        } else if (session->has_ended && line->end_markers == 0) {
            line->active_ns = now_ns;
            send_signal(line, now_ns);
        } else {
            return sim_sender_flush(&line->sender);
        }
    }
    return false;
}

void sim_line_report(const struct sim_line *line)
{
    const struct tally *tally = &line->tally;
    fprintf(stderr,
            "line %c: %" PRIu64 " packets, %" PRIu64 " sent, %" PRIu64 " lost, %" PRIu64 " dropped, %" PRIu64
            " in outages, %" PRIu64 " duplicated, %" PRIu64 " reordered, %" PRIu64
            " heartbeats and end markers, %" PRIu64 " send errors\n",
            line->part == SIM_LINE_A ? 'A' : 'B', line->turn, tally->sent, tally->lost, tally->dropped,
            tally->in_outages, tally->duplicated, tally->reordered, tally->signals_sent,
            line->sender.refused);
}
