#include "slr/soup_intake.h"

#include <xxhash.h>

#include "common/base/text.h"
#include "common/config/address.h"

/* What taking a packet comes to when it leaves the connection as it is. */
#define GO_ON INTAKE_NEEDS_BYTES

enum { UNKNOWN_HASH = 0 };

static uint32_t hash_of(const uint8_t *frame)
{
    return (uint32_t)XXH3_64bits(frame, frame_size(frame)) | 1;
}

static uint64_t mark_of(uint32_t first_hash, uint32_t last_hash)
{
    return (uint64_t)first_hash << 32 | last_hash;
}

static struct writer *writer_of(const struct intake *intake)
{
    return &intake->receiver->writer;
}

static uint32_t first_hash(const struct intake *intake)
{
    return (uint32_t)(writer_of(intake)->tail.mark >> 32);
}

static bool is_open(const struct intake *intake)
{
    return tail_is_in_session(&writer_of(intake)->tail);
}

static uint64_t own_next_seq(const struct intake *intake)
{
    return writer_next_seq(writer_of(intake));
}

static bool can_be_continued(const struct intake *intake)
{
    return receiver_can_continue(intake->receiver, &writer_of(intake)->session);
}

static uint64_t server_hash(const struct intake *intake)
{
    struct address_text server = address_print(&intake->receiver->config->source_address);
    return XXH3_64bits(server.text, strlen(server.text));
}

struct soup_start intake_plan_login(struct intake *intake)
{
    const struct session *session = &writer_of(intake)->session;
    struct soup_start start = {"", 1};
    if (can_be_continued(intake) && !intake->wants_first) {
        if (is_open(intake) && !intake->is_forgotten) {
            text_copy(start.session, sizeof start.session, session->origin.upstream.name);
            /* Another server has to show that it means the same session by that name. */
            bool is_new_server = session->origin.upstream.feed != server_hash(intake);
            start.seq = own_next_seq(intake) - (is_new_server && own_next_seq(intake) > 1);
        } else if (!is_open(intake) && intake->first_is_same && own_next_seq(intake) > 1) {
            /* Two sessions may start alike, so an ended one is known by its first and last messages in turn.
             */
            start.seq = own_next_seq(intake) - 1;
        }
    }
    intake->asked = start;
    intake->is_accepted = false;
    return start;
}

static enum intake_verdict fail(struct intake *intake, const char *why)
{
    error_format(&intake->problem, "%s", why);
    return INTAKE_FAILED;
}

static enum intake_verdict log_in_at_first(struct intake *intake)
{
    intake->wants_first = true;
    return INTAKE_LOG_IN_AGAIN;
}

static bool start_session(struct intake *intake, const char *upstream_name, const char *note)
{
    struct upstream upstream = {.feed = server_hash(intake)};
    text_copy(upstream.name, sizeof upstream.name, upstream_name);
    if (!receiver_start_upstream(intake->receiver, &upstream, 0, 0, note, &intake->problem)) {
        return false;
    }
    intake->first_is_same = false;
    return true;
}

static void declare_hole(struct intake *intake, uint64_t end_seq, const char *reason)
{
    receiver_declare_hole(intake->receiver, end_seq, mark_of(first_hash(intake), UNKNOWN_HASH), reason);
}

/* The name is the same, but the messages are not. */
static enum intake_verdict restart_count(struct intake *intake)
{
    struct session old = writer_of(intake)->session;
    if (!start_session(intake, old.origin.upstream.name, NOTE_OF_NEW_COUNT)) {
        return INTAKE_FAILED;
    }
    return intake->seq == 1 ? GO_ON : INTAKE_LOG_IN_AGAIN;
}

static enum intake_verdict take_accepted(struct intake *intake, const uint8_t *packet)
{
    struct soup_start start;
    if (intake->is_accepted || !soup_read_accepted(packet, &start) || start.seq == 0 ||
        start.seq >= SEQ_LIMIT / 2) {
        return fail(intake, "it sent a malformed or second Login Accepted");
    }
    if (!can_be_continued(intake) ||
        strcmp(writer_of(intake)->session.origin.upstream.name, start.session) != 0) {
        if (start.seq > 1 && intake->asked.seq > 1) {
            return log_in_at_first(intake);
        }
        const char *note = can_be_continued(intake) ? NOTE_OF_NEW_SESSION : NOTE_OF_NEW_SETTINGS;
        if (!start_session(intake, start.session, note)) {
            return INTAKE_FAILED;
        }
    }
    if (is_open(intake) && start.seq > own_next_seq(intake)) {
        declare_hole(intake, start.seq, "the source skipped them");
    }
    intake->is_accepted = true;
    intake->is_forgotten = false;
    intake->wants_first = false;
    intake->seq = start.seq;
    return GO_ON;
}

static enum intake_verdict take_rejected(struct intake *intake, const uint8_t *packet)
{
    uint8_t reason = frame_size(packet) == SOUP_REJECTED_SIZE ? *frame_message(packet) : 0;
    if (reason == SOUP_BAD_SESSION && intake->asked.session[0] != '\0') {
        intake->is_forgotten = true;
        return INTAKE_LOG_IN_AGAIN;
    }
    return fail(intake, reason == SOUP_BAD_CREDENTIALS ? "the login was rejected: wrong user or password"
                        : reason == SOUP_BAD_SESSION   ? "the login was rejected: it has no session"
                                                       : "the login was rejected");
}

/* A message whose number the latest session has already, or that comes after that session's end. */
static enum intake_verdict take_repeat(struct intake *intake, const uint8_t *frame, size_t *used)
{
    bool is_first = intake->seq == 1;
    bool is_last = intake->seq + 1 == own_next_seq(intake);
    uint32_t expected = is_first ? first_hash(intake) : is_last ? (uint32_t)writer_of(intake)->tail.mark : 0;
    if (intake->seq >= own_next_seq(intake) || (expected != UNKNOWN_HASH && expected != hash_of(frame))) {
        return restart_count(intake);
    }
    *used = frame_size(frame);
    intake->seq++;
    receiver_count(intake->receiver, COUNTER_duplicates, 1);
    if (is_open(intake)) {
        intake->first_is_same |= is_first;
        return GO_ON;
    }
    if (is_last) {
        intake->first_is_same = false;
        return GO_ON; /* the end should follow, and another message would show another session */
    }
    if (intake->asked.seq > 1) {
        return GO_ON;
    }
    intake->first_is_same = true;
    return INTAKE_SESSION_OVER;
}

/* A server that pauses short of what we have is slow, lags, or has started again, and its first message tells
 * which. One that ends there has another session. */
static enum intake_verdict take_pause(struct intake *intake, bool is_end)
{
    bool has_less = intake->seq < own_next_seq(intake);
    if (has_less && intake->asked.seq > 1 && !intake->first_is_same) {
        return log_in_at_first(intake);
    }
    if (!is_end) {
        return GO_ON;
    }
    if (has_less && intake->first_is_same) {
        return restart_count(intake);
    }
    if (is_open(intake)) {
        receiver_end_session(intake->receiver, writer_of(intake)->tail.mark, "");
    }
    intake->first_is_same = false;
    return INTAKE_SESSION_OVER;
}

/* Publishes the run of messages at the start of `bytes`, as far as one block takes it. */
static size_t take_messages(struct intake *intake, const uint8_t *bytes, size_t size)
{
    const uint8_t *limit = bytes + (size < BLOCK_MAX_PAYLOAD ? size : BLOCK_MAX_PAYLOAD);
    const uint8_t *end = bytes;
    const uint8_t *last = bytes;
    uint64_t count = 0;
    while (limit - end >= FRAME_HEADER_SIZE && end[2] == SOUP_SEQUENCED) {
        size_t step = frame_size(end);
        if (step - FRAME_HEADER_SIZE > MESSAGE_MAX_SIZE || step > (size_t)(limit - end)) {
            break;
        }
        /* Stepping by a length just read waits for that read. Stepping by the last length, and checking it,
         * does not, and feeds repeat their lengths. */
        do {
            last = end;
            end += step;
            count++;
        } while (step <= (size_t)(limit - end) && memcmp(end, last, FRAME_HEADER_SIZE) == 0);
    }
    size_t run_size = (size_t)(end - bytes);
    memcpy(writer_frames(writer_of(intake)), bytes, run_size);
    uint32_t first = intake->seq == 1 ? hash_of(bytes) : first_hash(intake);
    receiver_publish(intake->receiver, run_size, count, mark_of(first, hash_of(last)), clock_wall_ns());
    intake->seq += count;
    intake->first_is_same = false;
    return run_size;
}

static enum intake_verdict take_sequenced(struct intake *intake, const uint8_t *bytes, size_t size,
                                          size_t *used)
{
    *used = 0;
    if (!intake->is_accepted) {
        return fail(intake, "it sent a message before accepting the login");
    }
    if (!is_open(intake) || intake->seq < own_next_seq(intake)) {
        return take_repeat(intake, bytes, used);
    }
    if (frame_message_size(bytes) > MESSAGE_MAX_SIZE) {
        declare_hole(intake, ++intake->seq, "longer than 65,000 bytes");
        *used = frame_size(bytes);
    } else {
        *used = take_messages(intake, bytes, size);
    }
    return GO_ON;
}

static enum intake_verdict take_packet(struct intake *intake, const uint8_t *packet, size_t size,
                                       size_t *used)
{
    *used = frame_size(packet);
    switch (packet[2]) {
    case SOUP_SEQUENCED:
        return take_sequenced(intake, packet, size, used);
    case SOUP_ACCEPTED:
        return take_accepted(intake, packet);
    case SOUP_REJECTED:
        return take_rejected(intake, packet);
    case SOUP_SERVER_HEARTBEAT:
        return intake->is_accepted ? take_pause(intake, false) : GO_ON;
    case SOUP_END_OF_SESSION:
        return intake->is_accepted ? take_pause(intake, true) : INTAKE_SESSION_OVER;
    default:
        return GO_ON;
    }
}

static bool could_start_packet(const uint8_t *header)
{
    switch (header[2]) {
    case SOUP_SEQUENCED:
    case SOUP_UNSEQUENCED:
    case SOUP_DEBUG:
        return frame_size(header) >= SOUP_HEADER_SIZE;
    case SOUP_ACCEPTED:
    case SOUP_REJECTED:
        return frame_size(header) >= SOUP_HEADER_SIZE && frame_size(header) <= SOUP_ACCEPTED_SIZE;
    case SOUP_SERVER_HEARTBEAT:
    case SOUP_END_OF_SESSION:
        return frame_size(header) == SOUP_HEADER_SIZE;
    default:
        return false;
    }
}

enum intake_verdict intake_take(struct intake *intake, const uint8_t *bytes, size_t size, size_t *used)
{
    enum intake_verdict verdict = GO_ON;
    for (*used = 0; verdict == GO_ON && size - *used >= SOUP_HEADER_SIZE;) {
        const uint8_t *packet = bytes + *used;
        if (!could_start_packet(packet)) {
            error_format(&intake->problem, "it sent %02x %02x %02x, which starts no SoupBinTCP packet",
                         packet[0], packet[1], packet[2]);
            return INTAKE_FAILED;
        }
        if (frame_size(packet) > size - *used) {
            break;
        }
        if (!receiver_make_room(intake->receiver)) {
            return INTAKE_NEEDS_ROOM;
        }
        size_t taken;
        verdict = take_packet(intake, packet, size - *used, &taken);
        *used += taken;
    }
    return verdict;
}
