#include "common/channel/cursor.h"

#include "common/base/memory.h"
#include "common/base/text.h"

/* Large enough to spread the cost of a system call, small enough to stay in a core's own cache. */
enum { RUN_CAPACITY = 4 * BLOCK_MAX_SPAN };

static void set_run(struct cursor *cursor, const uint8_t *run, size_t size)
{
    cursor->run = run;
    cursor->run_end = run + size;
}

static void set_notice(struct cursor *cursor, struct notice notice)
{
    memcpy(cursor->buffer, &notice, sizeof notice);
    set_run(cursor, cursor->buffer, block_span(&notice.block));
}

static void start_seeking(struct cursor *cursor)
{
    cursor->state = CURSOR_SEEKING;
    cursor->is_borrowing = false;
    cursor->place.wait_pos = NO_POS;
    set_run(cursor, cursor->buffer, 0);
    history_leave(&cursor->history, cursor->attachment);
}

/* Returns false. The caller has filled in `problem`. */
static bool break_down(struct cursor *cursor)
{
    start_seeking(cursor);
    attachment_hold(cursor->attachment, &cursor->place, NO_POS);
    cursor->state = CURSOR_BROKEN;
    return false;
}

static bool refuse_session(struct cursor *cursor)
{
    error_format(&cursor->problem, "channel %s has no session %s", cursor->attachment->channel,
                 cursor->wanted.session_name);
    return break_down(cursor);
}

static bool has_history(const struct cursor *cursor)
{
    return cursor->attachment->ring.header->settings.persist && cursor->attachment->mode != ATTACH_MONITOR;
}

static bool is_wanted(const struct cursor *cursor, const struct session *session)
{
    return cursor->wanted.session_name[0] == '\0' || strcmp(session->name, cursor->wanted.session_name) == 0;
}

/* Looks for the first session among those that the ring remembers, and else leaves it to history. */
static void choose_session(struct cursor *cursor)
{
    const struct ring *ring = &cursor->attachment->ring;
    struct tail tail = ring_tail(ring);
    uint64_t ordinal = tail_session(&tail);
    if (ordinal == 0) {
        cursor->wanted.from = tail.next;
        cursor->start_seq += cursor->start_seq == 0;
        return;
    }
    for (struct session session; ring_session(ring, &tail, ordinal, &session); ordinal--) {
        if (is_wanted(cursor, &session)) {
            if (cursor->start_seq == 0 && session.end_seq == 0) {
                cursor->start_seq = tail.next.seq;
            }
            cursor->wanted.from = (struct position){ordinal, 0};
            set_notice(cursor, notice_start(&session));
            return;
        }
    }
    cursor->wanted.from = (struct position){0, 0};
    if (ordinal == 0 || !has_history(cursor)) {
        refuse_session(cursor);
    }
}

/* A number must never come to name another message, as it could if the ring's store was lost with it. */
static bool follow_new_ring(struct cursor *cursor)
{
    const struct ring *ring = &cursor->attachment->ring;
    cursor->generation = cursor->attachment->generation;
    cursor->expired = (struct position){0, 0};
    start_seeking(cursor);
    struct tail tail = ring_tail(ring);
    struct session session;
    bool is_known = ring_session(ring, &tail, cursor->session.ordinal, &session);
    if (is_known ? identity_equal(session.identity, cursor->session.identity)
                 : cursor->session.ordinal <= tail_session(&tail)) {
        return true;
    }
    error_format(&cursor->problem, "channel %s was created anew, without session %s",
                 cursor->attachment->channel, cursor->session.name);
    return break_down(cursor);
}

static bool enter_ring(struct cursor *cursor)
{
    const struct ring *ring = &cursor->attachment->ring;
    struct position *at = &cursor->wanted.from;
    if (cursor->wanted.since_ns > 0) {
        *at = ring_skip_older(ring, *at, cursor->wanted.since_ns);
    }
    /* A range in hand is not given up for a place from which the next block would push the cursor out. */
    if (history_is_in_use(&cursor->history) && position_is_before(*at, ring_oldest(ring, RING_ZONES / 2))) {
        return false;
    }
    bool has_expired = at->seq > 0 && position_is_before(*at, cursor->expired);
    if (at->session == 0 || has_expired || !ring_seek(ring, *at, &cursor->read_pos)) {
        return false;
    }
    history_leave(&cursor->history, cursor->attachment);
    attachment_hold(cursor->attachment, &cursor->place, cursor->read_pos);
    cursor->wanted.since_ns = 0;
    cursor->state = CURSOR_IN_RING;
    return true;
}

/* The writer reads positions before each claim, so at most one claim can have missed this cursor's. */
static bool may_borrow(const struct cursor *cursor)
{
    const struct ring *ring = &cursor->attachment->ring;
    return ring->header->settings.overflow == OVERFLOW_WAIT && cursor->attachment->mode == ATTACH_SINGLE &&
           atomic_load(&ring->header->claimed_pos) + WRITER_MAX_ROOM + ring_zone_size(ring) <=
               cursor->read_pos + ring->capacity;
}

/* False at the head. */
static bool read_ring(struct cursor *cursor)
{
    const struct ring *ring = &cursor->attachment->ring;
    uint64_t pos = cursor->read_pos;
    uint64_t head_pos = ring_head(ring);
    if (cursor->place.held_pos != pos) {
        attachment_hold(cursor->attachment, &cursor->place, pos);
    }
    if (head_pos == pos) {
        cursor->place.wait_pos = pos;
        return false;
    }
    cursor->place.wait_pos = NO_POS;
    cursor->is_borrowing = cursor->is_borrowing || may_borrow(cursor);
    size_t size = ring_run_size(ring, pos, head_pos, RUN_CAPACITY);
    const uint8_t *run = ring_at(ring, pos);
    if (!cursor->is_borrowing) {
        run = memcpy(cursor->buffer, run, size);
        if (!ring_is_intact(ring, pos)) {
            start_seeking(cursor);
            return true;
        }
    }
    cursor->read_pos += size;
    set_run(cursor, run, size);
    if (size == 0) {
        error_format(&cursor->problem, "the ring of channel %s is damaged", cursor->attachment->channel);
        return break_down(cursor);
    }
    return true;
}

static bool read_history(struct cursor *cursor)
{
    attachment_hold(cursor->attachment, &cursor->place, NO_POS);
    if (!has_history(cursor)) {
        const char *reason = cursor->attachment->mode == ATTACH_MONITOR
                                 ? "overwritten before this monitor read it"
                                 : "overwritten, and the channel is not stored";
        set_notice(cursor, ring_declare_loss(&cursor->attachment->ring, cursor->wanted.from, reason));
        return true;
    }
    size_t size = 0;
    enum history_result result = history_read(&cursor->history, cursor->attachment, &cursor->wanted,
                                              cursor->buffer, RUN_CAPACITY, &size);
    set_run(cursor, cursor->buffer, size);
    return result == HISTORY_REFUSED ? refuse_session(cursor) : result == HISTORY_BLOCKS;
}

/* False when there is nothing to be had now. */
static bool fetch(struct cursor *cursor)
{
    const struct attachment *attachment = cursor->attachment;
    if (cursor->state == CURSOR_BROKEN ||
        (cursor->generation != attachment->generation && !follow_new_ring(cursor))) {
        return false;
    }
    bool fetched =
        cursor->state == CURSOR_IN_RING || enter_ring(cursor) ? read_ring(cursor) : read_history(cursor);
    if (!fetched && attachment->state == ATTACHMENT_REFUSED) {
        cursor->problem = attachment->problem;
        return break_down(cursor);
    }
    return fetched;
}

void delivery_skip(struct delivery *delivery, uint64_t count)
{
    const uint8_t *frame = delivery->bytes;
    for (uint64_t i = 0; i < count; i++) {
        frame += frame_size(frame);
    }
    delivery->first_seq += count;
    delivery->count -= count;
    delivery->size -= (size_t)(frame - delivery->bytes);
    delivery->bytes = frame;
}

static enum cursor_event enter_session(struct cursor *cursor, const struct block *block,
                                       struct delivery *delivery)
{
    struct session session;
    memcpy(&session, block_payload(block), sizeof session);
    if (cursor->session.ordinal == 0) {
        start_seeking(cursor);
        if (!is_wanted(cursor, &session)) {
            choose_session(cursor);
            return CURSOR_WAIT;
        }
        bool is_past_end =
            session.end_seq != 0 && (cursor->start_seq == 0 || cursor->start_seq > session.end_seq);
        cursor->wanted.from.seq = is_past_end ? session.end_seq : cursor->start_seq;
    }
    cursor->session = session;
    delivery->first_seq = cursor->wanted.from.seq;
    return CURSOR_SESSION;
}

/* Takes the next block off the run. CURSOR_WAIT if it holds nothing for the caller. */
static enum cursor_event take_block(struct cursor *cursor, struct delivery *delivery)
{
    const struct block *block = (const struct block *)cursor->run;
    struct position at = cursor->wanted.from;
    if (!block_is_whole(block, (size_t)(cursor->run_end - cursor->run)) ||
        position_is_before(at, block_start(block))) {
        error_format(&cursor->problem, "channel %s holds a damaged block", cursor->attachment->channel);
        break_down(cursor);
        return CURSOR_FAILED;
    }
    cursor->run += block_span(block);
    if (!position_is_before(at, block_end(block))) {
        return CURSOR_WAIT;
    }
    cursor->wanted.from = block_end(block);
    *delivery =
        (struct delivery){block->first_seq, block->count, block->recv_ns, block_payload(block), block->size};
    switch (block->kind) {
    case BLOCK_MESSAGES:
        delivery_skip(delivery, at.seq - block->first_seq);
        return CURSOR_MESSAGES;
    case BLOCK_HOLE:
        delivery->count -= at.seq - block->first_seq;
        delivery->first_seq = at.seq;
        return CURSOR_HOLE;
    case BLOCK_START:
        return enter_session(cursor, block, delivery);
    default:
        return CURSOR_END;
    }
}

enum cursor_event cursor_next(struct cursor *cursor, struct delivery *delivery)
{
    do {
        while (cursor->run < cursor->run_end) {
            enum cursor_event event = take_block(cursor, delivery);
            if (event != CURSOR_WAIT) {
                return event;
            }
        }
    } while (fetch(cursor));
    return cursor->state == CURSOR_BROKEN ? CURSOR_FAILED : CURSOR_WAIT;
}

bool cursor_more_messages(struct cursor *cursor, struct delivery *delivery)
{
    return cursor->run < cursor->run_end && ((const struct block *)cursor->run)->kind == BLOCK_MESSAGES &&
           take_block(cursor, delivery) == CURSOR_MESSAGES;
}

bool cursor_notice_staleness(struct cursor *cursor)
{
    bool is_stale = atomic_load(&cursor->attachment->ring.header->stale) != 0;
    if (is_stale == cursor->is_stale || (is_stale && cursor->place.wait_pos == NO_POS)) {
        return false;
    }
    cursor->is_stale = is_stale;
    return true;
}

void cursor_skip_older(struct cursor *cursor, int64_t time_ns)
{
    start_seeking(cursor);
    cursor->wanted.since_ns = time_ns;
}

struct cursor *cursor_open(struct attachment *attachment, const char *session, uint64_t from_seq)
{
    struct cursor *cursor = memory_zeroed(sizeof *cursor);
    cursor->attachment = attachment;
    cursor->generation = attachment->generation;
    cursor->buffer = memory_resize(NULL, 1, RUN_CAPACITY);
    cursor->start_seq = from_seq < SEQ_LIMIT ? from_seq : SEQ_LIMIT;
    text_copy(cursor->wanted.session_name, sizeof cursor->wanted.session_name,
              session != NULL ? session : "");
    if (attachment->readers.region != NULL) {
        cursor->expired = shared_position_get(&attachment->readers.region->expired);
    }
    history_init(&cursor->history);
    attachment_add_place(attachment, &cursor->place);
    /* With `overflow = wait`, what is published from here on waits for this cursor. */
    attachment_hold(attachment, &cursor->place, ring_head(&attachment->ring));
    start_seeking(cursor);
    choose_session(cursor);
    return cursor;
}

void cursor_close(struct cursor *cursor)
{
    history_leave(&cursor->history, cursor->attachment);
    attachment_remove_place(cursor->attachment, &cursor->place);
    free(cursor->buffer);
    free(cursor);
}
