/* Answering questions about a store, and letting its oldest part go. */
#include "fss/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/channel/segment_folder.h"
#include "common/control/control.h"

static struct session session_of(const struct store *store, uint64_t ordinal)
{
    struct session session;
    return catalog_session(store->catalog, store->channel, ordinal, &session)
               ? session
               : expiry_session(&store->expiry, ordinal);
}

static uint64_t last_session_named(const struct store *store, const char *name)
{
    uint64_t ordinal = store->state.session.ordinal;
    while (ordinal > 0 && strncmp(session_of(store, ordinal).name, name, SESSION_NAME_LENGTH + 1) != 0) {
        ordinal--;
    }
    return ordinal;
}

/* Moves on as far as is known to pass over nothing from since_ns on. */
static struct position skip_older(const struct store *store, struct position from, int64_t since_ns)
{
    const struct tail *expired = &store->expiry.tail;
    if (since_ns <= 0) {
        return from;
    }
    if (expiry_covers(&store->expiry, from) && from.session == tail_session(expired) &&
        expired->time_ns < since_ns) {
        from.seq = tail_is_in_session(expired) ? expired->next.seq : session_of(store, from.session).end_seq;
    }
    struct index_entry entry;
    bool is_later = catalog_entry_older(store->catalog, store->channel, from, since_ns, &entry) &&
                    entry.at.seq > from.seq;
    return is_later ? entry.at : from;
}

static struct notice declare_expiry(const struct store *store, struct position from)
{
    struct position horizon = store->expiry.tail.next;
    struct session session = session_of(store, from.session);
    return notice_of_loss(&session, from, from.session == horizon.session ? horizon.seq : session.end_seq,
                          "expired from the store");
}

static struct location locate(const struct store *store, struct position from)
{
    struct index_entry entry;
    struct location location = {.session = session_of(store, from.session), .from = from};
    if (catalog_entry_before(store->catalog, store->channel, from, &entry)) {
        bool is_last =
            from.session == store->state.session.ordinal && entry.segment_seq == store->state.segment_seq;
        location.segment_seq = entry.segment_seq;
        location.offset = entry.offset;
        location.end_offset = is_last ? store->state.end_offset : UINT64_MAX;
    }
    if (catalog_segment_after(store->catalog, store->channel, from, &entry)) {
        location.end_seq = entry.at.seq;
    } else {
        location.end_seq =
            location.session.end_seq != 0 ? location.session.end_seq : store->state.tail.next.seq;
    }
    return location;
}

struct control_message store_locate(const struct store *store, const struct replay *request)
{
    struct position from = request->from;
    if (from.session == 0) {
        from = (struct position){last_session_named(store, request->session_name), 0};
    }
    if (from.session == 0) {
        return control_failure(CONTROL_REFUSED, &(struct error){"there is no such session"});
    }
    if (!position_is_before(from, store->state.tail.next)) {
        return control_failure(CONTROL_LATER, &(struct error){"that has not been stored yet"});
    }
    struct control_message reply = control_request(CONTROL_DONE, store->channel);
    from = skip_older(store, from, request->since_ns);
    if (expiry_covers(&store->expiry, from)) {
        reply.type = CONTROL_NOTICE;
        reply.notice = declare_expiry(store, from);
    } else if (position_is_before(from, store->state.tail.next)) {
        reply.location = locate(store, from);
    } else {
        reply.type = CONTROL_RANGE;
        reply.range = (struct range){.from = from};
    }
    return reply;
}

void store_expire(struct store *store, struct position kept)
{
    struct expiry *expiry = &store->expiry;
    struct index_entry entry;
    bool keeps_any = catalog_segment_from(store->catalog, store->channel, kept, &entry);
    struct tail tail = keeps_any ? entry.before : store->state.tail;
    if (!position_is_before(expiry->tail.next, tail.next)) {
        return;
    }
    for (uint64_t ordinal = expiry->tail.next.session; ordinal <= tail_session(&tail); ordinal++) {
        expiry->sessions[ordinal % RING_SESSIONS] = session_of(store, ordinal);
    }
    expiry->tail = tail;
}

bool store_delete_segments(const char *folder, struct position horizon, struct error *error)
{
    struct segment_list list;
    bool deleted = segment_list(folder, &list, error);
    for (size_t i = 0; deleted && i < list.count && position_is_before(list.starts[i], horizon); i++) {
        struct path path = segment_path(folder, list.starts[i]);
        deleted =
            unlink(path.text) == 0 || errno == ENOENT || error_set(error, "cannot delete %s: %m", path.text);
    }
    free(list.starts);
    return deleted;
}

static struct path reserve_path(const char *folder)
{
    return path_format("%s/reserve", folder);
}

bool store_make_reserve(const char *folder)
{
    int fd = open(reserve_path(folder).text, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
    bool is_made = fd >= 0 && posix_fallocate(fd, 0, 2 * sizeof(struct expiry)) == 0;
    file_close(&fd);
    return is_made;
}

bool store_sweep(const char *folder, const struct expiry *expiry, struct position last_segment,
                 struct error *error)
{
    struct position horizon = expiry->tail.next;
    bool recorded = expiry_write(folder, expiry, error);
    if (!recorded && errno == ENOSPC) {
        /* The segments must make room for their record. The last one stays, to say where the channel is. */
        unlink(reserve_path(folder).text);
        recorded = store_delete_segments(folder, expiry_covers(expiry, last_segment) ? last_segment : horizon,
                                         error) &&
                   expiry_write(folder, expiry, error);
    }
    return recorded && store_delete_segments(folder, horizon, error);
}

void store_describe_past(const struct store *store, struct ring_past *past)
{
    memset(past, 0, sizeof *past);
    past->tail = store->state.tail;
    if (store->acknowledged.session == past->tail.next.session) {
        past->acknowledged_seq = store->acknowledged.seq;
    }
    uint64_t last = store->state.session.ordinal;
    for (uint64_t ordinal = last; ordinal > 0 && last - ordinal < RING_SESSIONS; ordinal--) {
        past->sessions[ordinal % RING_SESSIONS] = session_of(store, ordinal);
    }
}
