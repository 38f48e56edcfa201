#include "slr/receiver.h"

#include <inttypes.h>
#include <sched.h>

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
    counter_add(&receiver->daemon->monitor, COUNTER_waits, 1);
    if (!writer_check(&receiver->writer)) {
        daemon_exit(receiver->daemon, EXIT_OK); /* the next process carries on where the next ring does */
    }
    return false;
}

void receiver_publish(struct receiver *receiver, size_t size, uint64_t count, uint64_t mark)
{
    writer_publish(&receiver->writer, size, count, mark);
    counter_add(&receiver->daemon->monitor, COUNTER_messages, count);
    counter_add(&receiver->daemon->monitor, COUNTER_blocks, 1);
    /* This waits for nobody. It lets an agent that only lacks a processor catch up before it is lapped. */
    if (receiver->writer.is_ahead) {
        sched_yield();
    }
}

void receiver_declare_hole(struct receiver *receiver, uint64_t end_seq, uint64_t mark, const char *reason)
{
    uint64_t first_seq = receiver->writer.tail.next.seq;
    writer_declare_hole(&receiver->writer, end_seq, mark, reason);
    counter_add(&receiver->daemon->monitor, COUNTER_missing, end_seq - first_seq);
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

void receiver_start_session(struct receiver *receiver, const struct session *session, const char *note)
{
    receiver_clear(receiver, "source_hole");
    receiver_clear(receiver, "session_cut_short");
    if (tail_is_in_session(&receiver->writer.tail)) {
        receiver_end_session(receiver, 0, note);
        struct error why;
        error_format(&why, "session %s: %s", receiver->writer.session.name, note);
        receiver_raise(receiver, "session_cut_short", &why);
    }
    writer_start_session(&receiver->writer, session);
    log_line("session %s starts", session->name);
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
