#include "common/listing/listing.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/command.h"
#include "common/channel/cursor.h"
#include "common/listing/window.h"

enum { PATIENCE_NS = 2 * NS_PER_S };

struct listing {
    const struct listing_request *request;
    struct attachment *attachment;
    struct cursor *cursor;
    struct printer *printer;
    struct window window;
    struct position present; /* when it began */
    uint64_t to_seq;
    uint64_t count_left;
    struct notice held_hole; /* met before --since, and perhaps not before; its count is 0 if there is none */
    int64_t stuck_since_ns;  /* 0 while all is well, and INT64_MAX once it has been said that it is not */
    bool is_done;
    int exit_code;
};

static void finish(struct listing *listing, int exit_code)
{
    listing->is_done = true;
    listing->exit_code = exit_code != EXIT_OK ? exit_code : listing->exit_code;
}

static void start_session(struct listing *listing)
{
    const struct listing_request *request = listing->request;
    const struct session *session = &listing->cursor->session;
    const struct schema *schema = schema_find(session->schema);
    schema = schema != NULL ? schema : schema_find("bytes");
    struct error error;
    const char *since = listing->window.has_opened ? NULL : request->since;
    if (!window_init(&listing->window, schema, session->day, since, request->until, request->zone, &error)) {
        finish(listing, command_fail(EXIT_USAGE, "%s", error.text));
        return;
    }
    if (!listing->window.has_opened) {
        cursor_skip_older(listing->cursor, listing->window.since_ns);
    }
    if (request->stops_at_present && listing->present.session == session->ordinal &&
        listing->present.seq - 1 < listing->to_seq) {
        listing->to_seq = listing->present.seq - 1;
    }
    if (request->from_seq == 0 && session->end_seq != 0 && !request->outlasts_sessions) {
        command_fail(EXIT_OK, "session %s has ended; --from 1 prints it from its start", session->name);
    }
    if (listing->printer != NULL) {
        command_fail(EXIT_OK, "session %s starts", session->name);
    }
    printer_close(listing->printer);
    listing->printer = printer_open(STDOUT_FILENO, schema, request->format);
    printer_start_session(listing->printer, session->day);
}

static void print_held_hole(struct listing *listing)
{
    struct block *hole = &listing->held_hole.block;
    if (hole->count > 0) {
        uint64_t last_seq = hole->first_seq + hole->count - 1;
        last_seq = last_seq < listing->to_seq ? last_seq : listing->to_seq;
        printer_hole(listing->printer, hole->first_seq, last_seq, listing->held_hole.text);
        listing->exit_code =
            command_fail(EXIT_INCOMPLETE, "numbers %" PRIu64 " to %" PRIu64 " are missing: %s",
                         hole->first_seq, last_seq, listing->held_hole.text);
        hole->count = 0;
    }
}

static void take_hole(struct listing *listing, const struct delivery *hole)
{
    print_held_hole(listing);
    listing->held_hole = notice_hole((struct position){0, hole->first_seq}, hole->first_seq + hole->count,
                                     (const char *)hole->bytes);
    if (listing->window.has_opened) {
        print_held_hole(listing);
    }
}

static void print_messages(struct listing *listing, struct delivery *delivery)
{
    uint64_t early = window_count_early(&listing->window, delivery);
    if (early > 0) {
        listing->held_hole.block.count = 0;
        delivery_skip(delivery, early);
    }
    print_held_hole(listing);
    if (delivery->first_seq > listing->to_seq) {
        return;
    }
    uint64_t count = window_count_inside(&listing->window, delivery);
    listing->is_done = count < delivery->count;
    count = count < listing->count_left ? count : listing->count_left;
    count =
        count <= listing->to_seq - delivery->first_seq ? count : listing->to_seq - delivery->first_seq + 1;
    struct delivery rest = {.size = 0};
    if (count < delivery->count) {
        rest = *delivery;
        delivery_skip(&rest, count);
    }
    printer_messages(listing->printer, delivery->first_seq, delivery->recv_ns, delivery->bytes,
                     delivery->size - rest.size);
    listing->count_left -= count;
}

static void end_session(struct listing *listing, const char *note)
{
    print_held_hole(listing);
    printer_end_of_session(listing->printer, note);
    printer_flush(listing->printer);
    if (note[0] != '\0') {
        bool falls_short = listing->request->to_seq != SEQ_LIMIT;
        finish(listing, command_fail(falls_short ? EXIT_INCOMPLETE : EXIT_OK, "session %s ended early: %s",
                                     listing->cursor->session.name, note));
    }
    bool is_at_present = !position_is_before(cursor_position(listing->cursor), listing->present);
    listing->is_done =
        !listing->request->outlasts_sessions || (listing->request->stops_at_present && is_at_present);
}

static void note_staleness(struct listing *listing)
{
    if (cursor_notice_staleness(listing->cursor)) {
        printer_staleness(listing->printer, listing->cursor->is_stale);
    }
}

/* It waits for as long as it takes, since a restart loses nothing, but not in silence. */
static void explain_delay(struct listing *listing)
{
    const struct attachment *attachment = listing->attachment;
    int64_t now_ns = clock_monotonic_ns();
    if (attachment->state == ATTACHED && cursor_is_live(listing->cursor)) {
        listing->stuck_since_ns = 0;
    } else if (listing->stuck_since_ns == 0) {
        listing->stuck_since_ns = now_ns;
    } else if (now_ns - listing->stuck_since_ns > PATIENCE_NS) {
        command_fail(EXIT_OK, "waiting for channel %s: %s", attachment->channel,
                     attachment->state == ATTACHED ? "its history does not come" : attachment->problem.text);
        listing->stuck_since_ns = INT64_MAX;
    }
}

static void wait_for_more(struct listing *listing)
{
    if (listing->printer != NULL) {
        note_staleness(listing);
        printer_flush(listing->printer);
        if (cursor_is_live(listing->cursor) && window_has_closed(&listing->window, clock_wall_ns())) {
            finish(listing, EXIT_OK);
            return;
        }
    }
    explain_delay(listing);
    attachment_wait(listing->attachment, -1);
}

static void take_failure(struct listing *listing)
{
    command_fail(EXIT_FAILED, "%s", listing->cursor->problem.text);
    if (listing->request->outlasts_sessions && listing->attachment->mode == ATTACH_MONITOR) {
        cursor_close(listing->cursor);
        listing->cursor = cursor_open(listing->attachment, NULL, 1);
    } else {
        finish(listing, EXIT_FAILED);
    }
}

static void step(struct listing *listing)
{
    struct delivery delivery;
    enum cursor_event event = cursor_next(listing->cursor, &delivery);
    listing->stuck_since_ns = event == CURSOR_WAIT ? listing->stuck_since_ns : 0;
    if (listing->cursor->is_stale && event != CURSOR_WAIT) {
        note_staleness(listing);
    }
    switch (event) {
    case CURSOR_SESSION:
        start_session(listing);
        break;
    case CURSOR_MESSAGES:
        print_messages(listing, &delivery);
        break;
    case CURSOR_HOLE:
        take_hole(listing, &delivery);
        break;
    case CURSOR_END:
        end_session(listing, (const char *)delivery.bytes);
        break;
    case CURSOR_FAILED:
        take_failure(listing);
        break;
    default:
        wait_for_more(listing);
    }
}

static bool has_all(const struct listing *listing)
{
    return listing->printer != NULL && (listing->count_left == 0 || printer_failed(listing->printer) ||
                                        cursor_position(listing->cursor).seq > listing->to_seq);
}

int listing_print(struct attachment *attachment, const struct listing_request *request)
{
    struct listing listing = {
        .request = request,
        .attachment = attachment,
        .cursor = cursor_open(attachment, request->session, request->from_seq),
        .to_seq = request->to_seq,
        .count_left = request->count,
    };
    struct tail tail = ring_tail(&attachment->ring);
    listing.present = tail.next;
    listing.is_done = request->stops_at_present && tail_session(&tail) == 0;
    if (listing.is_done && request->session != NULL) {
        finish(&listing, command_fail(EXIT_FAILED, "channel %s has no session yet", attachment->channel));
    }
    while (!listing.is_done && !has_all(&listing)) {
        step(&listing);
    }
    if (listing.printer != NULL) {
        print_held_hole(&listing);
        if (!printer_flush(listing.printer)) {
            finish(&listing, command_fail(EXIT_FAILED, "cannot write the output: %m"));
        }
    }
    printer_close(listing.printer);
    cursor_close(listing.cursor);
    return listing.exit_code;
}
