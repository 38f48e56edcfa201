#include "fda/mold/recall.h"

#include "common/base/memory.h"

enum { EXCERPT_CAPACITY = 2 * BLOCK_MAX_SPAN };

/* Reading on this far is cheaper than a replay agent. */
enum { REACH_MESSAGES = 32 * 1024, REACH_BYTES = 2 * 1024 * 1024 };

/* A fetch that takes longer gives way. An unused cursor is closed, since it may hold a segment open. */
enum { BUSY_TICKS = 8, IDLE_TICKS = 40 };

static bool reaches(const struct delivery *delivery, uint64_t seq)
{
    return seq < delivery->first_seq + delivery->count;
}

static struct excerpt *find_excerpt(struct recall *recall, const struct session *session, uint64_t seq)
{
    for (size_t i = 0; i < RECALL_EXCERPTS; i++) {
        struct excerpt *excerpt = &recall->excerpts[i];
        if (excerpt->messages.first_seq <= seq && reaches(&excerpt->messages, seq) &&
            identity_equal(excerpt->session, session->identity)) {
            excerpt->last_use = ++recall->uses;
            return excerpt;
        }
    }
    return NULL;
}

/* Gives an empty excerpt, in place of the one that has been unused for longest. */
static struct excerpt *begin_excerpt(struct recall *recall, const struct fetcher *fetcher, uint64_t first_seq)
{
    struct excerpt *oldest = &recall->excerpts[0];
    for (size_t i = 1; i < RECALL_EXCERPTS; i++) {
        oldest = recall->excerpts[i].last_use < oldest->last_use ? &recall->excerpts[i] : oldest;
    }
    uint8_t *buffer = oldest->buffer != NULL ? oldest->buffer : memory_resize(NULL, 1, EXCERPT_CAPACITY);
    *oldest = (struct excerpt){
        .session = fetcher->session.identity,
        .messages = {.first_seq = first_seq, .bytes = buffer},
        .buffer = buffer,
        .last_use = ++recall->uses,
    };
    return oldest;
}

static void keep_messages(struct recall *recall, struct fetcher *fetcher)
{
    const struct delivery *delivery = &fetcher->ahead.delivery;
    struct excerpt *excerpt = begin_excerpt(recall, fetcher, delivery->first_seq);
    struct delivery *kept = &excerpt->messages;
    while (lookahead_peek(&fetcher->ahead) == CURSOR_MESSAGES &&
           kept->size + delivery->size <= EXCERPT_CAPACITY) {
        memcpy(excerpt->buffer + kept->size, delivery->bytes, delivery->size);
        kept->size += delivery->size;
        kept->count += delivery->count;
        lookahead_pass(&fetcher->ahead);
    }
    fetcher->seq = kept->first_seq + kept->count;
    fetcher->is_busy = false;
}

static void close_fetcher(struct fetcher *fetcher)
{
    lookahead_close(&fetcher->ahead);
    fetcher->is_busy = false;
    fetcher->last_use = 0;
}

static void keep_missing(struct recall *recall, struct fetcher *fetcher, uint64_t end_seq)
{
    struct excerpt *excerpt = begin_excerpt(recall, fetcher, fetcher->seq);
    excerpt->messages.count = end_seq - fetcher->seq;
    excerpt->is_missing = true;
    close_fetcher(fetcher);
}

static void open_cursor(const struct recall *recall, struct fetcher *fetcher)
{
    lookahead_close(&fetcher->ahead);
    fetcher->ahead.cursor = cursor_open(recall->attachment, fetcher->session.name, fetcher->seq);
}

/* Whether the cursor, which is short of the number, will never come to it. */
static bool is_at_dead_end(const struct fetcher *fetcher)
{
    const struct lookahead *ahead = &fetcher->ahead;
    if (ahead->event == CURSOR_SESSION) {
        return !identity_equal(ahead->cursor->session.identity, fetcher->session.identity);
    }
    return ahead->event == CURSOR_END || ahead->event == CURSOR_FAILED ||
           (ahead->event == CURSOR_WAIT && cursor_is_live(ahead->cursor));
}

/* Reads on until the fetch has ended in an excerpt, or must wait for history. */
static void fetch(struct recall *recall, struct fetcher *fetcher)
{
    const struct delivery *delivery = &fetcher->ahead.delivery;
    size_t passed_size = 0;
    while (fetcher->is_busy) {
        enum cursor_event event = lookahead_peek(&fetcher->ahead);
        if (event == CURSOR_MESSAGES && reaches(delivery, fetcher->seq)) {
            keep_messages(recall, fetcher);
        } else if (event == CURSOR_HOLE && reaches(delivery, fetcher->seq)) {
            keep_missing(recall, fetcher, delivery->first_seq + delivery->count);
        } else if (is_at_dead_end(fetcher)) {
            keep_missing(recall, fetcher, fetcher->seq + 1);
        } else if (event == CURSOR_WAIT) {
            return;
        } else if (passed_size > REACH_BYTES) {
            open_cursor(recall, fetcher);
            passed_size = 0;
        } else {
            passed_size += delivery->size;
            lookahead_pass(&fetcher->ahead);
        }
    }
}

/* With `overflow = wait` the writer would otherwise wait for a cursor that nobody reads. */
static void let_writer_pass(const struct recall *recall, const struct fetcher *fetcher)
{
    struct cursor *cursor = fetcher->ahead.cursor;
    if (cursor != NULL && cursor->place.held_pos != NO_POS) {
        attachment_hold(recall->attachment, &cursor->place, NO_POS);
    }
}

/* Whether it is a little before `seq`, and not below `floor_seq`. */
static bool is_near(const struct fetcher *fetcher, const struct session *session, uint64_t floor_seq,
                    uint64_t seq)
{
    return fetcher->ahead.cursor != NULL && identity_equal(fetcher->session.identity, session->identity) &&
           floor_seq <= fetcher->seq && fetcher->seq <= seq && seq - fetcher->seq < REACH_MESSAGES;
}

/* What is in the ring never waits for history: it follows no cursor there, and one fetcher is left for it. */
static void start_fetch(struct recall *recall, const struct session *session, uint64_t seq)
{
    struct position oldest = ring_oldest(&recall->attachment->ring, RING_ZONES);
    bool is_in_ring = !position_is_before((struct position){session->ordinal, seq}, oldest);
    uint64_t floor_seq = is_in_ring && oldest.session == session->ordinal ? oldest.seq : 0;
    struct fetcher *nearest = NULL;
    struct fetcher *spare = NULL;
    size_t idle_count = 0;
    for (size_t i = 0; i < RECALL_CURSORS; i++) {
        struct fetcher *each = &recall->fetchers[i];
        if (is_near(each, session, floor_seq, seq) && (nearest == NULL || each->seq > nearest->seq)) {
            nearest = each;
        }
        if (!each->is_busy && (spare == NULL || each->last_use < spare->last_use)) {
            spare = each;
        }
        idle_count += !each->is_busy;
    }
    struct fetcher *fetcher = nearest != NULL ? nearest : spare;
    if (fetcher == NULL || fetcher->is_busy || (!is_in_ring && idle_count == 1)) {
        return;
    }
    fetcher->session = *session;
    fetcher->seq = seq;
    fetcher->is_busy = true;
    fetcher->ticks = 0;
    fetcher->last_use = ++recall->uses;
    if (nearest == NULL) {
        open_cursor(recall, fetcher);
    }
    fetch(recall, fetcher);
    let_writer_pass(recall, fetcher);
}

enum recall_result recall_find(struct recall *recall, const struct session *session, uint64_t seq,
                               struct delivery *found)
{
    const struct excerpt *excerpt = find_excerpt(recall, session, seq);
    if (excerpt == NULL) {
        start_fetch(recall, session, seq);
        excerpt = find_excerpt(recall, session, seq);
    }
    if (excerpt == NULL) {
        return RECALL_LATER;
    }
    if (excerpt->is_missing) {
        return RECALL_MISSING;
    }
    *found = excerpt->messages;
    delivery_skip(found, seq - found->first_seq);
    return RECALL_FOUND;
}

void recall_tend(struct recall *recall)
{
    for (size_t i = 0; i < RECALL_CURSORS; i++) {
        struct fetcher *fetcher = &recall->fetchers[i];
        if (fetcher->is_busy) {
            fetch(recall, fetcher);
            recall->epoch += !fetcher->is_busy;
        } else if (lookahead_peek(&fetcher->ahead) == CURSOR_FAILED) {
            close_fetcher(fetcher);
        }
        let_writer_pass(recall, fetcher);
    }
}

void recall_tick(struct recall *recall)
{
    for (size_t i = 0; i < RECALL_CURSORS; i++) {
        struct fetcher *fetcher = &recall->fetchers[i];
        if (fetcher->ahead.cursor != NULL &&
            ++fetcher->ticks > (fetcher->is_busy ? BUSY_TICKS : IDLE_TICKS)) {
            recall->epoch += fetcher->is_busy;
            close_fetcher(fetcher);
        }
    }
    /* What is missing now may be mended later. */
    for (size_t i = 0; i < RECALL_EXCERPTS; i++) {
        struct excerpt *excerpt = &recall->excerpts[i];
        if (excerpt->is_missing) {
            *excerpt = (struct excerpt){.buffer = excerpt->buffer};
        }
    }
}

void recall_init(struct recall *recall, struct attachment *attachment)
{
    *recall = (struct recall){.attachment = attachment, .epoch = 1};
}

void recall_fini(struct recall *recall)
{
    for (size_t i = 0; i < RECALL_CURSORS; i++) {
        close_fetcher(&recall->fetchers[i]);
    }
    for (size_t i = 0; i < RECALL_EXCERPTS; i++) {
        free(recall->excerpts[i].buffer);
    }
}
