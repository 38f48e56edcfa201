#include "fss/follower.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/channel/ring_record.h"
#include "common/channel/segment.h"
#include "common/config/layout.h"
#include "fss/age_clock.h"
#include "fss/counters.h"
#include "fss/disk.h"

enum { LARGEST_BACKLOG = 8 * 1024 * 1024, PAUSE_AFTER_FAILURE_NS = 250 * NS_PER_MS };

static void advance(struct follower *follower);

static const char *channel_of(const struct follower *follower)
{
    return follower->store.channel;
}

static void run_pass(void *context)
{
    struct follower *follower = context;
    appender_pass(&follower->appender, &follower->ring, follower->pass_sync_pos);
}

static void report_pass(struct follower *follower)
{
    const struct appender *appender = &follower->appender;
    struct monitor *monitor = &follower->daemon->monitor;
    counter_add(monitor, COUNTER_bytes_stored, appender->bytes_written);
    counter_add(monitor, COUNTER_syncs, appender->is_synced);
    if (appender->lost_count > 0) {
        counter_add(monitor, COUNTER_messages_lost, appender->lost_count);
        alarm_raise(monitor, "store_hole", channel_of(follower),
                    "%" PRIu64 " messages are in neither the store nor the ring", appender->lost_count);
    } else if (appender->is_lapped && appender->outcome == PASS_FAILED) {
        alarm_raise(monitor, "store_hole", channel_of(follower),
                    "the ring is overwriting messages that cannot be stored");
    }
    if (appender->outcome == PASS_DONE) {
        alarm_clear(monitor, "store_failing", channel_of(follower));
    } else {
        disk_watch(monitor, follower->daemon->config);
        alarm_raise(monitor, "store_failing", channel_of(follower), "%s", appender->problem.text);
    }
}

static void finish_pass(void *context)
{
    struct follower *follower = context;
    struct appender *appender = &follower->appender;
    follower->is_busy = false;
    if (appender->outcome == PASS_BROKEN) {
        daemon_fail(follower->daemon, &appender->problem);
        return;
    }
    /* The catalogue comes first: once the ring lets go of a block, history must have it. */
    if (appender->bytes_written > 0 || appender->outcome == PASS_DONE) {
        catalog_commit(follower->store.catalog, channel_of(follower), &appender->progress,
                       appender->is_synced);
    }
    follower->store.state = appender->progress.state;
    if (appender->bytes_written > 0) {
        const struct store_state *state = &follower->store.state;
        shelf_note_write(&follower->shelf, state_segment(state), state->end_offset, age_clock_ns());
    }
    if (!appender->is_adrift) {
        readers_advance(&follower->readers, STORE_SLOT, appender->ring_pos);
        if (appender->is_synced) {
            readers_set_synced(&follower->readers, appender->ring_pos, follower->store.state.tail.next);
        }
    }
    report_pass(follower);
    retention_tend(follower);
    follower->is_failing = appender->outcome == PASS_FAILED;
    if (follower->is_failing) {
        follower->is_pausing = true;
        timer_start(follower->timer, PAUSE_AFTER_FAILURE_NS);
    }
    advance(follower);
}

static void start_pass(struct follower *follower, uint64_t sync_pos)
{
    if (shelf_last_is_due_to_close(&follower->shelf, &follower->config, age_clock_ns())) {
        appender_seal_segment(&follower->appender);
    }
    follower->appender.segment_limit = shelf_segment_limit(&follower->config);
    follower->is_busy = true;
    follower->pass_sync_pos = sync_pos;
    loop_offload(run_pass, finish_pass, follower);
}

static void close_doorbell(struct follower *follower)
{
    watch_close(&follower->doorbell_watch);
    file_close(&follower->doorbell);
}

static bool is_all_synced(const struct follower *follower, uint64_t head_pos)
{
    const struct appender *appender = &follower->appender;
    return !appender->is_adrift && appender->is_synced && appender->ring_pos >= head_pos;
}

/* A writer that is still there may yet publish one block, which consumers could see and the store will not.
 */
static void let_go_of_ring(struct follower *follower, bool has_writer)
{
    const struct site *site = &follower->daemon->site;
    struct error error;
    if (!has_writer && ring_record_names(site, channel_of(follower), &follower->ring)) {
        ring_record_remove(site, channel_of(follower));
    } else if (!ring_record_write(site, channel_of(follower), identity_random(), &error)) {
        log_line("%s", error.text);
    }
    close_doorbell(follower);
    readers_close(&follower->readers);
    ring_close(&follower->ring);
}

static void answer_releases(struct follower *follower)
{
    while (follower->releases != NULL) {
        struct call *call = follower->releases;
        follower->releases = call->next;
        struct control_message reply = control_request(CONTROL_DONE, channel_of(follower));
        store_describe_past(&follower->store, &reply.past);
        reply.past.may_have_lost = ring_record_exists(&follower->daemon->site, channel_of(follower)) ||
                                   position_is_before(reply.past.tail.next, follower->store.acknowledged);
        call_answer(call, &reply, -1);
    }
}

static void drain_retired_ring(struct follower *follower)
{
    bool has_writer = ring_has_writer(&follower->ring);
    uint64_t head_pos = ring_head(&follower->ring);
    if (is_all_synced(follower, head_pos)) {
        let_go_of_ring(follower, has_writer);
    } else {
        start_pass(follower, head_pos);
    }
}

/* How many more messages may be published before `sync = COUNT` calls for a sync. */
static uint64_t messages_until_due(const struct follower *follower)
{
    uint64_t limit = atomic_load(&follower->readers.region->sync_count);
    if (limit == 0) {
        return UINT32_MAX;
    }
    struct position next = ring_tail(&follower->ring).next;
    struct position synced = readers_synced(&follower->readers);
    uint64_t waiting = next.session == synced.session ? next.seq - synced.seq : limit;
    return waiting < limit ? limit - waiting : 0;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Starts a pass if one is called for, and else returns the head at which to look again. */
static uint64_t plan(struct follower *follower, uint64_t head_pos)
{
    const struct appender *appender = &follower->appender;
    if (is_all_synced(follower, head_pos)) {
        return head_pos + 1;
    }
    uint64_t allowance = messages_until_due(follower);
    uint64_t wanted_pos = allowance > 0 ? atomic_load(&follower->ring.header->sync_wanted_pos) : head_pos;
    follower->due_pos = wanted_pos > follower->due_pos ? wanted_pos : follower->due_pos;
    bool is_due =
        appender->is_adrift || follower->due_pos > atomic_load(&follower->readers.region->synced_pos);
    if (follower->is_stopping && !is_due) {
        return NO_POS;
    }
    /* Half the interval is for waiting, and half for the disk. */
    int64_t interval_ns = atomic_load(&follower->readers.region->sync_interval_ns);
    if (!timer_is_started(follower->timer) || interval_ns != follower->interval_ns) {
        follower->interval_ns = interval_ns;
        timer_start(follower->timer, interval_ns / 2);
    }
    uint64_t full_pos = appender->ring_pos + smaller(follower->ring.capacity / 8, LARGEST_BACKLOG);
    if (is_due || head_pos >= full_pos) {
        start_pass(follower, is_due ? follower->due_pos : NO_POS);
        return NO_POS;
    }
    return smaller(full_pos, head_pos + allowance * FRAME_HEADER_SIZE);
}

static void advance(struct follower *follower)
{
    while (!follower->is_busy && !follower->is_pausing && follower->ring.header != NULL) {
        /* Only now, since a retired ring that cannot be stored would keep the channel from starting again. */
        if (follower->is_stopping && !ring_has_writer(&follower->ring) &&
            is_all_synced(follower, ring_head(&follower->ring))) {
            readers_retire(&follower->readers, follower->ring_folder.text);
        }
        if (readers_are_retired(&follower->readers)) {
            drain_retired_ring(follower);
            continue;
        }
        uint64_t wake_pos = plan(follower, ring_head(&follower->ring));
        atomic_store(&follower->readers.region->store_wake_pos, wake_pos);
        atomic_thread_fence(memory_order_seq_cst); /* pairs with the writer's after each block */
        if (ring_head(&follower->ring) < wake_pos) {
            break;
        }
    }
    if (follower->ring.header == NULL) {
        answer_releases(follower);
    }
    if (follower->is_stopping && !follower->is_busy) {
        follower->on_stopped();
    }
}

static void on_doorbell(void *context, int ready)
{
    (void)ready;
    struct follower *follower = context;
    doorbell_drain(follower->doorbell);
    advance(follower);
}

static void on_timer(void *context)
{
    struct follower *follower = context;
    follower->is_pausing = false;
    if (follower->ring.header != NULL && !follower->is_stopping) {
        follower->due_pos = ring_head(&follower->ring);
    }
    advance(follower);
}

/* Without a doorbell the tick still finds every block, only later. */
static void open_doorbell(struct follower *follower)
{
    struct error ignored;
    close_doorbell(follower);
    if (doorbell_create(&follower->readers, follower->ring_folder.text, STORE_SLOT, &ignored)) {
        follower->doorbell = doorbell_open(follower->ring_folder.text, STORE_SLOT);
    }
    if (follower->doorbell >= 0) {
        follower->doorbell_watch = watch_open(follower->doorbell, WATCH_READ, on_doorbell, follower);
    }
}

bool follower_follow(struct follower *follower, struct error *error)
{
    struct ring ring;
    if (follower->ring.header != NULL) {
        return ring_is_in(&follower->ring, follower->ring_folder.text) ||
               error_set(error, "the last ring is still being stored");
    }
    if (!ring_open(&ring, follower->ring_folder.text, false, error)) {
        return false;
    }
    bool persists = ring.header->settings.persist;
    if (!persists ||
        !(ring_record_names(&follower->daemon->site, channel_of(follower), &ring) ||
          error_set(error, "the ring does not belong to this store")) ||
        !readers_open(&follower->readers, follower->ring_folder.text, &ring, true, error)) {
        ring_close(&ring);
        return !persists;
    }
    follower->ring = ring;
    follower->appender.is_adrift = true;
    follower->due_pos = ring_head(&ring);
    open_doorbell(follower);
    advance(follower);
    return true;
}

/* What is written to a deleted segment would be lost, and recovery puts that right. */
static bool check_segments(struct follower *follower)
{
    const struct store_state *state = &follower->store.state;
    struct path path = segment_path(follower->store.folder.text, state_segment(state));
    if (follower->shelf.count == 0 || access(path.text, F_OK) == 0) {
        return true;
    }
    struct error error;
    error_format(&error, "%s has been deleted", path.text);
    daemon_fail(follower->daemon, &error);
    return false;
}

void follower_release(struct follower *follower, struct call *call)
{
    struct error ignored;
    if (!check_segments(follower)) {
        call_drop(call);
        return;
    }
    follower_follow(follower, &ignored);
    if (follower->ring.header != NULL) {
        readers_retire(&follower->readers, follower->ring_folder.text);
    }
    call->next = follower->releases;
    follower->releases = call;
    advance(follower);
}

void follower_tick(struct follower *follower)
{
    retention_tend(follower);
    if (follower->ring.header == NULL || !check_segments(follower)) {
        return;
    }
    const char *folder = follower->ring_folder.text;
    if (!doorbell_is_in(follower->doorbell, folder, STORE_SLOT) && ring_is_in(&follower->ring, folder)) {
        open_doorbell(follower);
    }
    advance(follower);
}

void follower_stop(struct follower *follower, void (*on_stopped)(void))
{
    follower->is_stopping = true;
    follower->on_stopped = on_stopped;
    if (follower->ring.header != NULL) {
        follower->due_pos = ring_head(&follower->ring);
    }
    advance(follower);
}

void follower_configure(struct follower *follower)
{
    const struct channel_config *channel = config_channel(follower->daemon->config, channel_of(follower));
    follower->config = channel != NULL ? channel->store : (struct store_config){.persist = false};
}

struct follower *follower_open(struct daemon *daemon, struct catalog *catalog, const char *channel,
                               int64_t wall_lead_ns, struct error *error)
{
    struct follower *follower = memory_zeroed(sizeof *follower);
    struct store *store = &follower->store;
    text_copy(store->channel, sizeof store->channel, channel);
    store->folder = layout_store(&daemon->site, channel);
    store->catalog = catalog;
    int64_t now_ns = age_clock_ns();
    if (!store_recover(store, error) ||
        !shelf_load(&follower->shelf, store->folder.text, now_ns, now_ns + wall_lead_ns, error)) {
        free(follower);
        return NULL;
    }
    if (position_is_before(store->state.tail.next, store->acknowledged)) {
        alarm_raise(&daemon->monitor, "store_damaged", channel,
                    "the segments in %s end before what had been synced", store->folder.text);
    } else if (store->damage.text[0] != '\0') {
        alarm_raise(&daemon->monitor, "store_damaged", channel, "%s", store->damage.text);
    }
    follower->daemon = daemon;
    follower_configure(follower);
    retention_init(&follower->retention, &store->expiry);
    follower->ring_folder = layout_channel(&daemon->site, channel);
    follower->doorbell = -1;
    follower->timer = timer_open(on_timer, follower);
    appender_init(&follower->appender, store->folder.text, &store->state);
    return follower;
}
