/* The feed store server: makes every channel durable, and says where history lies. It learns of channels from
 * their rings and from sm, and of their settings on SIGHUP, so no change of configuration restarts it. */
#include "common/base/memory.h"
#include "common/config/layout.h"
#include "fss/age_clock.h"
#include "fss/compact.h"
#include "fss/compactor.h"
#include "fss/counters.h"
#include "fss/disk.h"
#include "fss/follower.h"
#include "fss/refiller.h"

enum { TICKS_PER_SEARCH = 8, TICKS_PER_CHECKPOINT = 40 };

static struct {
    struct daemon *daemon;
    struct catalog *catalog;
    struct follower *followers;
    struct compactor compactor;
    struct refiller refiller;
    int64_t wall_lead_ns;
    unsigned ticks;
    bool is_checkpointing;
    bool is_stopping;
} fss;

static struct follower *find_follower(const char *channel, struct error *error)
{
    struct follower *follower = fss.followers;
    while (follower != NULL && strcmp(follower->store.channel, channel) != 0) {
        follower = follower->next;
    }
    if (follower != NULL) {
        return follower;
    }
    if (!config_name_is_valid(channel)) {
        error_format(error, "no channel can be called %s", channel);
        return NULL;
    }
    follower = follower_open(fss.daemon, fss.catalog, channel, fss.wall_lead_ns, error);
    if (follower == NULL) {
        alarm_raise(&fss.daemon->monitor, "store_failing", channel, "%s", error->text);
        return NULL;
    }
    alarm_clear(&fss.daemon->monitor, "store_failing", channel);
    follower->next = fss.followers;
    fss.followers = follower;
    return follower;
}

static void serve(struct call *call)
{
    struct error error = {"the store is stopping"};
    if (fss.is_stopping) {
        call_fail(call, CONTROL_LATER, &error);
        return;
    }
    struct follower *follower = find_follower(call->request.channel, &error);
    if (follower == NULL) {
        call_fail(call, call->request.type == CONTROL_LOCATE ? CONTROL_LATER : CONTROL_REFUSED, &error);
    } else if (call->request.type == CONTROL_LOCATE) {
        struct control_message reply = store_locate(&follower->store, &call->request.replay);
        call_answer(call, &reply, -1);
    } else if (call->request.type == CONTROL_RELEASE) {
        follower_release(follower, call);
    } else if (follower_follow(follower, &error)) {
        call_done(call);
    } else {
        call_fail(call, CONTROL_LATER, &error);
    }
}

/* A ring that cannot be followed is sm's to replace. */
static void follow_existing_ring(void *context, const char *channel)
{
    (void)context;
    struct error ignored;
    struct follower *follower = find_follower(channel, &ignored);
    if (follower != NULL) {
        follower_follow(follower, &ignored);
    }
}

static bool start(struct daemon *daemon, struct error *error)
{
    fss.daemon = daemon;
    fss.compactor = (struct compactor){.daemon = daemon, .followers = &fss.followers};
    fss.refiller = (struct refiller){.daemon = daemon, .followers = &fss.followers};
    fss.wall_lead_ns = age_clock_anchor(&daemon->site, clock_wall_ns() - age_clock_ns());
    disk_watch(&daemon->monitor, daemon->config);
    fss.catalog = catalog_open(layout_catalog(&daemon->site).text, error);
    if (fss.catalog == NULL) {
        return false;
    }
    layout_visit_channels(&daemon->site, follow_existing_ring, NULL);
    daemon_set_ready(daemon);
    return true;
}

static void reload(void)
{
    if (!daemon_reload_config(fss.daemon)) {
        return;
    }
    for (struct follower *follower = fss.followers; follower != NULL; follower = follower->next) {
        follower_configure(follower);
    }
    disk_watch(&fss.daemon->monitor, fss.daemon->config);
    daemon_set_ready(fss.daemon);
}

static void exit_if_at_rest(void)
{
    bool is_at_rest = fss.is_stopping && !fss.is_checkpointing && fss.catalog != NULL;
    for (const struct follower *follower = fss.followers; follower != NULL; follower = follower->next) {
        is_at_rest = is_at_rest && follower->is_stopping && !follower->is_busy;
    }
    if (!is_at_rest) {
        return;
    }
    int exit_code = EXIT_OK;
    for (struct follower *follower = fss.followers; follower != NULL; follower = follower->next) {
        appender_close(&follower->appender);
        exit_code = follower->appender.outcome == PASS_DONE ? exit_code : EXIT_FAILED;
        follower->is_busy = true; /* for good, since the catalogue is going */
    }
    catalog_close(fss.catalog);
    fss.catalog = NULL;
    age_clock_release(&fss.daemon->site);
    daemon_exit(fss.daemon, exit_code);
}

static void checkpoint(void *context)
{
    catalog_checkpoint(context);
}

static void finish_checkpoint(void *context)
{
    (void)context;
    fss.is_checkpointing = false;
    exit_if_at_rest();
}

static void tick(void)
{
    for (struct follower *follower = fss.followers; follower != NULL; follower = follower->next) {
        follower_tick(follower);
    }
    refiller_tick(&fss.refiller);
    compactor_tick(&fss.compactor);
    disk_watch(&fss.daemon->monitor, fss.daemon->config);
    /* A store that could not be opened may be mended, and nobody would ask again. */
    if (++fss.ticks % TICKS_PER_SEARCH == 0 && !fss.is_stopping) {
        layout_visit_channels(&fss.daemon->site, follow_existing_ring, NULL);
    }
    if (fss.ticks % TICKS_PER_CHECKPOINT == 0 && !fss.is_checkpointing && !fss.is_stopping) {
        fss.is_checkpointing = true;
        loop_offload(checkpoint, finish_checkpoint, fss.catalog);
    }
}

static void stop(void)
{
    fss.is_stopping = true;
    compactor_stop(&fss.compactor);
    for (struct follower *follower = fss.followers; follower != NULL; follower = follower->next) {
        follower_stop(follower, exit_if_at_rest);
    }
    exit_if_at_rest();
}

int main(int argc, char **argv)
{
    static const struct counter_label counters[] = {FSS_COUNTERS(COUNTER_LABEL)};
    static const struct daemon_parts parts = {
        .role = ROLE_FSS,
        .summary = "Stores every channel. Started by dfh run.",
        .counters = counters,
        .counter_count = COUNT_OF(counters),
        .start = start,
        .serve = serve,
        .tick = tick,
        .reload = reload,
        .stop = stop,
    };
    if (argc == 3 && strcmp(argv[1], COMPACT_OPTION) == 0) {
        return compact_main(argv[2]);
    }
    return daemon_main(&parts, argc, argv);
}
