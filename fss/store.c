/* Answering questions about a store. */
#include "fss/store.h"

#include "common/control/control.h"

static struct session session_of(const struct store *store, uint64_t ordinal)
{
    struct session session;
    return catalog_session(store->catalog, store->channel, ordinal, &session) ? session
                                                                              : session_unknown(ordinal);
}

static uint64_t last_session_named(const struct store *store, const char *name)
{
    uint64_t ordinal = store->state.session.ordinal;
    while (ordinal > 0 && strncmp(session_of(store, ordinal).name, name, SESSION_NAME_LENGTH + 1) != 0) {
        ordinal--;
    }
    return ordinal;
}

static struct location locate(const struct store *store, struct position from, int64_t since_ns)
{
    struct index_entry entry;
    if (since_ns > 0 && catalog_entry_older(store->catalog, store->channel, from, since_ns, &entry) &&
        entry.at.seq > from.seq) {
        from = entry.at;
    }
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
    reply.location = locate(store, from, request->since_ns);
    return reply;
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
