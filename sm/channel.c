#include "sm/channel.h"

#include <inttypes.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/channel/ring_record.h"
#include "common/channel/writer.h"
#include "common/config/layout.h"
#include "sm/naming.h"
#include "sm/roll.h"

#define LONGEST_DAY_NS (25 * 3600 * NS_PER_S)

static const struct channel_config *config_of(const struct channel *channel)
{
    return config_channel(channel->daemon->config, channel->name);
}

static void close_ring(struct channel *channel)
{
    readers_close(&channel->readers);
    ring_close(&channel->ring);
}

static bool open_ring(struct channel *channel, struct error *error)
{
    if (ring_open(&channel->ring, channel->folder.text, false, error) &&
        (ring_record_names(&channel->daemon->site, channel->name, &channel->ring) ||
         error_set(error, "its ring does not belong to this store")) &&
        readers_open(&channel->readers, channel->folder.text, &channel->ring, true, error)) {
        return true;
    }
    close_ring(channel);
    return false;
}

/* NULL if there is nothing wrong with it. */
static const char *fault_of_ring(const struct channel *channel)
{
    const struct channel_config *config = config_of(channel);
    if (config == NULL) {
        return "it is no longer configured";
    }
    if (!ring_suits(&channel->ring, config)) {
        return "its settings have changed";
    }
    if (!ring_is_in(&channel->ring, channel->folder.text) ||
        !readers_are_in(&channel->readers, channel->folder.text)) {
        return "its files have been deleted";
    }
    if (readers_are_retired(&channel->readers)) {
        return "the store has let go of it";
    }
    return ring_record_names(&channel->daemon->site, channel->name, &channel->ring)
               ? NULL
               : "its store has been deleted";
}

static void fail(struct channel *channel)
{
    channel->state = CHANNEL_FAILED;
    alarm_raise(&channel->daemon->monitor, "channel_failed", channel->name, "%s", channel->problem.text);
}

/* A channel that is not stored has only its last ring to go by. */
static void describe_transient_past(const struct ring *ring, struct ring_past *past)
{
    memset(past, 0, sizeof *past);
    past->tail = TAIL_OF_NEW_CHANNEL;
    if (ring->header == NULL) {
        return;
    }
    past->may_have_lost = ring_has_writer(ring);
    past->tail = ring_tail(ring);
    struct session session;
    for (uint64_t ordinal = tail_session(&past->tail); ring_session(ring, &past->tail, ordinal, &session);
         ordinal--) {
        past->sessions[ordinal % RING_SESSIONS] = session;
    }
}

/* Nobody can write to the ring until its readers' region exists, and by then the store has its record. */
static bool create_ring(struct channel *channel, const struct channel_config *config, struct ring_past past,
                        struct error *error)
{
    const char *folder = channel->folder.text;
    if (config->store.persist) {
        close_ring(channel); /* the store has all of it, and its memory may be needed */
    } else {
        describe_transient_past(&channel->ring, &past);
    }
    folder_remove(folder);
    struct identity identity = identity_random();
    struct ring_settings settings = ring_settings_of(config);
    if (!naming_restore(&channel->daemon->site, channel->name, &past, error) ||
        !folder_create(folder, error) || !ring_create(folder, identity, &settings, &past, error) ||
        !ring_record_write(&channel->daemon->site, channel->name, identity, error) ||
        !readers_create(folder, identity, past.tail.next, error)) {
        return false;
    }
    close_ring(channel);
    return open_ring(channel, error);
}

static void on_released(void *context, const struct control_message *reply)
{
    struct channel *channel = context;
    const struct channel_config *config = config_of(channel);
    channel->is_asking = false;
    channel->problem = reply->text;
    if (reply->type == CONTROL_LATER) {
        return;
    }
    if (config == NULL && reply->type == CONTROL_DONE) {
        close_ring(channel);
        folder_remove(channel->folder.text);
        channel->state = CHANNEL_GONE;
    } else if (config != NULL && reply->type == CONTROL_DONE &&
               create_ring(channel, config, reply->past, &channel->problem)) {
        channel->state = CHANNEL_NEEDS_STORE;
    } else {
        fail(channel);
    }
    if (channel->state != CHANNEL_FAILED) {
        alarm_clear(&channel->daemon->monitor, "channel_failed", channel->name);
        channel_tend(channel);
    }
    channel->on_change();
}

static void on_followed(void *context, const struct control_message *reply)
{
    struct channel *channel = context;
    channel->is_asking = false;
    if (reply->type == CONTROL_LATER || channel->state != CHANNEL_NEEDS_STORE) {
        return;
    }
    if (reply->type == CONTROL_DONE) {
        channel->state = CHANNEL_READY;
    } else {
        channel->problem = reply->text;
        fail(channel);
    }
    channel->on_change();
}

static void ask_store(struct channel *channel, enum control_type type, reply_handler *handler)
{
    if (!channel->is_asking) {
        struct control_message request = control_request(type, channel->name);
        struct error unreachable;
        channel->is_asking =
            service_ask(&channel->daemon->site, "fss", &request, handler, channel, &unreachable);
    }
}

/* Opening a ring as its writer ends a session that cannot be continued, so consumers hear of that now. */
static void end_lost_session(const struct channel *channel)
{
    const struct ring_header *header = channel->ring.header;
    if (header->past.may_have_lost && header->settings.source == SOURCE_APP &&
        ring_head(&channel->ring) == 0 && tail_is_in_session(&header->past.tail)) {
        struct writer *writer = memory_zeroed(sizeof *writer);
        struct error ignored;
        if (writer_open(writer, channel->folder.text, &ignored)) {
            alarm_raise(&channel->daemon->monitor, "session_cut_short", channel->name,
                        "session %s has ended after number %" PRIu64
                        ", since its ring was lost or was replaced under a publisher",
                        writer->session.name, writer->session.end_seq - 1);
            writer_close(writer);
        }
        free(writer);
    }
}

static void plan_roll(struct channel *channel, const struct channel_config *config,
                      const struct session *session)
{
    struct readers_region *region = channel->readers.region;
    int64_t now_ns = clock_wall_ns();
    /* A roll that lies further off than any can was planned before the clock was set back. */
    if (atomic_load(&region->roll_session) != session->ordinal || channel->roll_digest != config->digest ||
        atomic_load(&region->roll_ns) > now_ns + LONGEST_DAY_NS) {
        channel->roll_digest = config->digest;
        atomic_store(&region->roll_ns,
                     roll_after(config, session->started_ns < now_ns ? session->started_ns : now_ns));
        atomic_store(&region->roll_session, session->ordinal);
    }
}

/* A publisher is the ring's writer, and rolls with its next message. Without one that falls to sm. */
static void tend_roll(struct channel *channel, const struct channel_config *config)
{
    struct tail tail = ring_tail(&channel->ring);
    struct session session;
    if (config->roll_time == NULL || !ring_session(&channel->ring, &tail, tail.next.session, &session)) {
        atomic_store(&channel->readers.region->roll_session, 0);
        return;
    }
    plan_roll(channel, config, &session);
    if (clock_wall_ns() < atomic_load(&channel->readers.region->roll_ns) || ring_has_writer(&channel->ring)) {
        return;
    }
    struct writer *writer = memory_zeroed(sizeof *writer);
    struct error ignored;
    if (writer_open(writer, channel->folder.text, &ignored)) {
        if (tail_is_in_session(&writer->tail) && writer_is_past_roll(writer, clock_wall_ns()) &&
            writer_make_room(writer, 0)) {
            writer_end_session(writer, 0, "");
        }
        writer_close(writer);
    }
    free(writer);
}

/* A network source's receiver does this for itself, since only it hears the heartbeats. */
static void watch_silence(struct channel *channel, const struct channel_config *config)
{
    int64_t now_ns = clock_monotonic_ns();
    struct tail tail = ring_tail(&channel->ring);
    uint64_t head_pos = ring_head(&channel->ring);
    if (head_pos != channel->seen_head_pos || channel->seen_ns == 0) {
        channel->seen_head_pos = head_pos;
        channel->seen_ns = now_ns;
    }
    bool is_stale = config->stale_after_ns > 0 && tail_is_in_session(&tail) &&
                    now_ns - channel->seen_ns >= config->stale_after_ns;
    if (is_stale != (atomic_load(&channel->ring.header->stale) != 0)) {
        ring_set_stale(channel->folder.text, is_stale);
    }
    if (is_stale) {
        alarm_raise(&channel->daemon->monitor, "source_stale", channel->name, "the source has fallen silent");
    } else {
        alarm_clear(&channel->daemon->monitor, "source_stale", channel->name);
    }
}

void channel_tend(struct channel *channel)
{
    const struct channel_config *config = config_of(channel);
    const char *fault = channel_has_ring(channel) ? fault_of_ring(channel) : NULL;
    if (fault != NULL) {
        log_line("retiring the ring of %s: %s", channel->name, fault);
        readers_retire(&channel->readers, channel->folder.text);
    }
    if (fault != NULL || (channel->state == CHANNEL_GONE && config != NULL)) {
        channel->state = CHANNEL_NEEDS_RING;
    }
    if (channel_has_ring(channel) && config != NULL) {
        atomic_store(&channel->readers.region->sync_interval_ns, config->store.sync_interval_ns);
        atomic_store(&channel->readers.region->sync_count, config->store.sync_count);
        end_lost_session(channel);
        tend_roll(channel, config);
        if (!source_is_network(config->source)) {
            watch_silence(channel, config);
        }
    }
    if (channel->state == CHANNEL_NEEDS_STORE) {
        ask_store(channel, CONTROL_FOLLOW, on_followed);
    } else if (channel->state == CHANNEL_NEEDS_RING || channel->state == CHANNEL_FAILED) {
        ask_store(channel, CONTROL_RELEASE, on_released);
    }
}

struct channel *channel_open(struct daemon *daemon, const char *name, void (*on_change)(void))
{
    struct channel *channel = memory_zeroed(sizeof *channel);
    text_copy(channel->name, sizeof channel->name, name);
    channel->daemon = daemon;
    channel->folder = layout_channel(&daemon->site, name);
    channel->on_change = on_change;
    channel->state = open_ring(channel, &channel->problem) ? CHANNEL_NEEDS_STORE : CHANNEL_NEEDS_RING;
    return channel;
}
