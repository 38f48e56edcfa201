#include "fss/retention.h"

#include "fss/age_clock.h"
#include "fss/counters.h"
#include "fss/follower.h"

void retention_init(struct retention *retention, const struct expiry *expiry)
{
    *retention = (struct retention){.expiry = *expiry, .has_stale_entries = tail_session(&expiry->tail) != 0};
}

static void sweep(void *context)
{
    struct follower *follower = context;
    struct retention *retention = &follower->retention;
    retention->is_swept = store_sweep(follower->store.folder.text, &retention->expiry,
                                      retention->last_segment, &retention->problem);
}

static void finish_sweep(void *context)
{
    struct follower *follower = context;
    struct retention *retention = &follower->retention;
    struct monitor *monitor = &follower->daemon->monitor;
    retention->is_sweeping = false;
    retention->has_reserve = false;
    retention->has_stale_entries = retention->is_swept;
    if (retention->is_swept) {
        alarm_clear(monitor, "retention_failing", follower->store.channel);
        retention_tend(follower);
    } else {
        alarm_raise(monitor, "retention_failing", follower->store.channel, "%s", retention->problem.text);
        retention->needs_sweep = true;
    }
}

static void expire(struct follower *follower)
{
    struct shelf *shelf = &follower->shelf;
    struct store *store = &follower->store;
    size_t count = shelf_count_expired(shelf, &follower->config, age_clock_ns());
    /* The last segment may be open, and goes only while the appender is at rest. */
    if (count > 0 && count == shelf->count && (follower->is_busy || !follower->appender.is_synced)) {
        count--;
    }
    if (count == 0) {
        return;
    }
    if (count == shelf->count) {
        appender_abandon_segment(&follower->appender);
    }
    size_t count_before = shelf->count;
    store_expire(store, count < shelf->count ? shelf->segments[count].start : store->state.tail.next);
    shelf_drop_before(shelf, store->expiry.tail.next);
    counter_add(&follower->daemon->monitor, COUNTER_segments_expired, count_before - shelf->count);
    follower->retention.needs_sweep |= shelf->count < count_before;
}

void retention_tend(struct follower *follower)
{
    struct retention *retention = &follower->retention;
    const struct store *store = &follower->store;
    if (follower->is_stopping || retention->is_sweeping) {
        return;
    }
    if (retention->has_stale_entries) {
        retention->has_stale_entries =
            !catalog_forget(store->catalog, store->channel, retention->expiry.tail.next);
    }
    expire(follower);
    if (follower->ring.header != NULL) {
        shared_position_set(&follower->readers.region->expired, store->expiry.tail.next);
    }
    bool may_expire = follower->config.retain_ns != 0 || follower->config.retain_size != 0;
    if (may_expire && !retention->has_reserve && follower->shelf.count > 0) {
        retention->has_reserve = store_make_reserve(store->folder.text);
    }
    if (retention->needs_sweep) {
        retention->needs_sweep = false;
        retention->is_sweeping = true;
        retention->expiry = store->expiry;
        retention->last_segment = state_segment(&store->state);
        loop_offload(sweep, finish_sweep, follower);
    }
}
