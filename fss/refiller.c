#include "fss/refiller.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/daemon/child.h"
#include "fss/age_clock.h"
#include "fss/counters.h"
#include "fss/disk.h"

/* A larger segment holds messages. */
enum { LARGEST_LOSS_SEGMENT = 64 * 1024 };

static const int64_t longest_pause_while_open_ns = 30 * NS_PER_S;
static const int64_t longest_pause_ns = 86400 * NS_PER_S;

static bool holds_only_loss(const struct follower *follower, const struct shelved *segment)
{
    static struct segment_scan scan;
    int fd = open(segment_path(follower->store.folder.text, segment->start).text, O_RDONLY | O_CLOEXEC);
    segment_scan_init(&scan, fd, segment->start.session, 0, UINT64_MAX);
    const struct block *block = segment_scan_next(&scan);
    if (block != NULL && block->kind == BLOCK_START) {
        block = segment_scan_next(&scan);
    }
    bool is_loss = block != NULL && block_is_loss(block);
    segment_scan_fini(&scan);
    file_close(&fd);
    return is_loss;
}

static bool is_open(const struct follower *follower, struct position segment)
{
    return follower->ring.header != NULL && ring_tail(&follower->ring).next.session == segment.session;
}

static bool awaits_refill(const struct follower *follower)
{
    bool awaits = false;
    for (size_t i = 0; i < follower->shelf.count; i++) {
        awaits |= follower->shelf.segments[i].form == FORM_LOSS;
    }
    return awaits;
}

/* Servers keep a session for little longer than it lasts, so an ended one is tried ever more seldom. */
static void try_later(const struct follower *follower, struct shelved *segment)
{
    int64_t longest_ns = is_open(follower, segment->start) ? longest_pause_while_open_ns : longest_pause_ns;
    segment->refill.pause_ns = MIN(MAX(2 * segment->refill.pause_ns, NS_PER_S), longest_ns);
    segment->refill.due_ns = age_clock_ns() + segment->refill.pause_ns;
}

static bool install(struct refiller *refiller, struct shelved *segment, int outcome)
{
    struct follower *follower = refiller->follower;
    struct path draft = store_refill_path(&follower->store);
    struct stat written;
    if ((outcome != REFILL_WHOLE && outcome != REFILL_PARTIAL) || stat(draft.text, &written) != 0) {
        return false;
    }
    /* What is left out stays lost, so a server has to fall short at the same place twice. */
    uint64_t size = (uint64_t)written.st_size;
    bool is_final = outcome == REFILL_WHOLE || size == segment->refill.partial_size;
    segment->refill.partial_size = size;
    if (!is_final ||
        rename(draft.text, segment_path(follower->store.folder.text, segment->start).text) != 0) {
        return false;
    }
    segment->form = FORM_PLAIN;
    shelf_resize(&follower->shelf, segment, size);
    counter_add(&refiller->daemon->monitor, COUNTER_segments_refilled, 1);
    if (outcome == REFILL_WHOLE && !awaits_refill(follower)) {
        alarm_clear(&refiller->daemon->monitor, "store_hole", follower->store.channel);
    }
    return true;
}

static void on_child_exit(void *context, int status)
{
    struct refiller *refiller = context;
    struct follower *follower = refiller->follower;
    struct shelved *segment = shelf_find(&follower->shelf, refiller->segment);
    if (segment != NULL &&
        !install(refiller, segment, WIFEXITED(status) ? WEXITSTATUS(status) : REFILL_FAILED)) {
        try_later(follower, segment);
    }
    unlink(store_refill_path(&follower->store).text);
    refiller->follower = NULL;
}

static void start(struct refiller *refiller, struct follower *follower, struct shelved *segment)
{
    const struct store *store = &follower->store;
    struct path path = segment_path(store->folder.text, segment->start);
    struct path draft = store_refill_path(store);
    struct path room = path_format("%ju", (uintmax_t)disk_room(disk_measure(store->folder.text)) / 2);
    const char *const arguments[] = {
        "dfh-slr", REFILL_OPTION, refiller->daemon->config->path.text, store->channel, path.text,
        room.text, NULL};
    struct error error;
    unlink(draft.text);
    int fd = open(draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (fd < 0) {
        error_format(&error, "cannot create %s: %m", draft.text);
    }
    if (fd >= 0 && child_start(arguments, fd, on_child_exit, refiller, &error) != NULL) {
        refiller->follower = follower;
        refiller->segment = segment->start;
    } else {
        log_line("cannot refill %s: %s", path.text, error.text);
        try_later(follower, segment);
    }
    file_close(&fd);
}

static void tend(struct refiller *refiller, struct follower *follower)
{
    const struct shelf *shelf = &follower->shelf;
    size_t open_count = tail_is_in_session(&follower->store.state.tail);
    for (size_t i = 0; i + open_count < shelf->count; i++) {
        struct shelved *segment = &shelf->segments[i];
        if (!segment->refill.is_examined && segment->size <= LARGEST_LOSS_SEGMENT &&
            holds_only_loss(follower, segment)) {
            segment->form = FORM_LOSS;
            alarm_raise(&refiller->daemon->monitor, "store_hole", follower->store.channel,
                        "messages that the ring overwrote have yet to be fetched again");
        }
        segment->refill.is_examined = true;
        /* The store's state points into its last segment. */
        if (segment->form == FORM_LOSS && refiller->follower == NULL && i + 1 < shelf->count &&
            !follower->is_failing && age_clock_ns() >= segment->refill.due_ns) {
            start(refiller, follower, segment);
        }
    }
}

void refiller_tick(struct refiller *refiller)
{
    for (struct follower *follower = *refiller->followers; follower != NULL; follower = follower->next) {
        const struct channel_config *config =
            config_channel(refiller->daemon->config, follower->store.channel);
        if (config != NULL && config->udp.servers.count > 0 && !follower->is_stopping) {
            tend(refiller, follower);
        }
    }
}
