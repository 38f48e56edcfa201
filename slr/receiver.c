#include "slr/receiver.h"

#include <inttypes.h>
#include <sched.h>

#include "common/base/text.h"

enum { ROOM_WAIT_NS = 10 * NS_PER_MS, WAITS_BEFORE_ALARM = 200, NAMING_TIMEOUT_MS = 1000 };

bool receiver_make_room(struct receiver *receiver)
{
    if (!receiver->writer.is_cut_off && writer_make_room(&receiver->writer, ROOM_WAIT_NS)) {
        if (receiver->waits >= WAITS_BEFORE_ALARM) {
            receiver_clear(receiver, "source_held");
        }
        receiver->waits = 0;
        return true;
    }
    if (++receiver->waits == WAITS_BEFORE_ALARM) {
        receiver_raise(
            receiver, "source_held",
            &(struct error){
                "the ring is full: the store, or with overflow = wait a consumer, is not reading"});
    }
    receiver_count(receiver, COUNTER_waits, 1);
    if (!writer_check(&receiver->writer)) {
        daemon_exit(receiver->daemon, EXIT_OK); /* the next process carries on where the next ring does */
    }
    return false;
}

void receiver_publish(struct receiver *receiver, size_t size, uint64_t count, uint64_t mark, int64_t recv_ns)
{
    writer_publish_at(&receiver->writer, size, count, mark, recv_ns);
    receiver_count(receiver, COUNTER_messages, count);
    receiver_count(receiver, COUNTER_blocks, 1);
    /* This waits for nobody. It lets an agent that only lacks a processor catch up before it is lapped. */
    if (receiver->writer.is_ahead && !source_is_udp(receiver->config->source)) {
        sched_yield();
    }
}

void receiver_declare_hole(struct receiver *receiver, uint64_t end_seq, uint64_t mark, const char *reason)
{
    uint64_t first_seq = receiver->writer.tail.next.seq;
    writer_declare_hole(&receiver->writer, end_seq, mark, reason);
    receiver_count(receiver, COUNTER_missing, end_seq - first_seq);
    struct error why;
    error_format(&why, "session %s lacks numbers %" PRIu64 " to %" PRIu64 ": %s",
                 receiver->writer.session.name, first_seq, end_seq - 1, reason);
    receiver_raise(receiver, "source_hole", &why);
}

void receiver_end_session(struct receiver *receiver, uint64_t mark, const char *note)
{
    writer_end_session(&receiver->writer, mark, note);
    log_line("session %s ends after number %" PRIu64 "%s%s", receiver->writer.session.name,
             receiver->writer.session.end_seq - 1, note[0] != '\0' ? ": " : "", note);
}

void receiver_start_session(struct receiver *receiver, const struct session *session, uint64_t mark,
                            const char *note)
{
    receiver_clear(receiver, "source_hole");
    receiver_clear(receiver, "session_cut_short");
    bool is_open = tail_is_in_session(&receiver->writer.tail);
    if (is_open) {
        receiver_end_session(receiver, mark, note);
    }
    if (is_open && note[0] != '\0') {
        struct error why;
        error_format(&why, "session %s: %s", receiver->writer.session.name, note);
        receiver_raise(receiver, "session_cut_short", &why);
    }
    writer_start_session(&receiver->writer, session, mark);
    log_line("session %s starts", session->name);
}

bool receiver_can_continue(const struct receiver *receiver, const struct session *session)
{
    return session->ordinal != 0 && session->source == receiver->config->source &&
           strcmp(session->schema, receiver->writer.schema->name) == 0 &&
           identity_equal(session->origin.file_content, receiver->file.file_content);
}

bool receiver_find_upstream(const struct receiver *receiver, const char *name, struct session *session)
{
    const struct writer *writer = &receiver->writer;
    for (uint64_t ordinal = tail_session(&writer->tail);
         ring_session(&writer->ring, &writer->tail, ordinal, session); ordinal--) {
        if (receiver_can_continue(receiver, session) && strcmp(session->origin.upstream.name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Every node that takes a session gives it the same identity, unless its name has come to mean another. */
static struct identity identity_of_upstream(const struct receiver *receiver, const char *name, uint64_t mark)
{
    if (receiver->config->source == SOURCE_PCAP) {
        const uint64_t place[] = {receiver->file.file_content.high, receiver->file.file_content.low, mark};
        return identity_of(place, sizeof place);
    }
    const struct writer *writer = &receiver->writer;
    struct session past;
    for (uint64_t ordinal = tail_session(&writer->tail);
         ring_session(&writer->ring, &writer->tail, ordinal, &past); ordinal--) {
        if (strcmp(past.origin.upstream.name, name) == 0) {
            return identity_random();
        }
    }
    return identity_of(name, strlen(name));
}

bool receiver_start_upstream(struct receiver *receiver, const struct upstream *upstream, int64_t taken_ns,
                             uint64_t mark, const char *note, struct error *error)
{
    const struct channel_config *config = receiver->config;
    struct naming naming = {.session.origin = receiver->file, .is_live = config->source != SOURCE_PCAP};
    struct session *session = &naming.session;
    session->origin.upstream = *upstream;
    session->identity = identity_of_upstream(receiver, upstream->name, mark);
    text_copy(session->name, sizeof session->name, upstream->name);
    if (!naming.is_live) {
        session->day.date =
            config->date != 0 ? config->date : calendar_date_at(taken_ns, config->schema->zone);
    }
    if (!receiver_name_session(receiver, &naming, error)) {
        return false;
    }
    receiver_start_session(receiver, session, mark, note);
    return true;
}

void receiver_set_stale(struct receiver *receiver, const char *why)
{
    if ((atomic_load(&receiver->writer.ring.header->stale) != 0) != (why != NULL)) {
        writer_set_stale(&receiver->writer, why != NULL);
    }
    if (why != NULL) {
        alarm_raise(&receiver->daemon->monitor, "source_stale", receiver->config->name, "%s", why);
    } else {
        receiver_clear(receiver, "source_stale");
    }
}

void receiver_drop_malformed(struct receiver *receiver, const char *why)
{
    if (counter_get(&receiver->daemon->monitor, COUNTER_malformed) == 0) {
        log_line("dropping a malformed packet, and only counting further ones: %s", why);
    }
    receiver_count(receiver, COUNTER_malformed, 1);
}

void receiver_drop_foreign(struct receiver *receiver, uint64_t count, const char *session)
{
    if (counter_get(&receiver->daemon->monitor, COUNTER_foreign) == 0) {
        log_line("dropping packets that do not belong to session %s; they name session %s",
                 receiver->writer.session.name, session);
    }
    receiver_count(receiver, COUNTER_foreign, count);
}

bool receiver_name_session(struct receiver *receiver, struct naming *naming, struct error *error)
{
    naming->session.source = receiver->config->source;
    return control_name_session(&receiver->daemon->site, receiver->config->name, naming, NAMING_TIMEOUT_MS,
                                error);
}

void receiver_raise(struct receiver *receiver, const char *alarm, const struct error *why)
{
    alarm_raise(&receiver->daemon->monitor, alarm, receiver->config->name, "%s", why->text);
}

void receiver_clear(struct receiver *receiver, const char *alarm)
{
    alarm_clear(&receiver->daemon->monitor, alarm, receiver->config->name);
}
