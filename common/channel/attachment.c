#include "common/channel/attachment.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/layout.h"
#include "common/control/control.h"

enum {
    CHECK_INTERVAL_NS = 200 * NS_PER_MS,
    CHECK_SLACK_NS = 100 * NS_PER_MS, /* an owner that wakes in this time anyway saves the timer a wake-up */
    RETRY_INTERVAL_NS = 20 * NS_PER_MS,
    MONITOR_INTERVAL_NS = 10 * NS_PER_MS,
    LOOKS_PER_CLOCK_READ = 256,
};

void attachment_watch(struct attachment *attachment, int fd)
{
    int result =
        epoll_ctl(attachment->events_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    REQUIRE(result == 0);
}

void attachment_forget(struct attachment *attachment, int *fd)
{
    if (*fd >= 0) {
        epoll_ctl(attachment->events_fd, EPOLL_CTL_DEL, *fd, NULL);
        file_close(fd);
    }
}

/* Setting the timer also makes it no longer readable. */
static void set_timer(struct attachment *attachment, int64_t monotonic_ns)
{
    attachment->timer_ns = monotonic_ns;
    timerfd_settime(attachment->timer_fd, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = clock_timespec(monotonic_ns)}, NULL);
}

void attachment_wake_at(struct attachment *attachment, int64_t monotonic_ns)
{
    if (monotonic_ns < attachment->timer_ns) {
        set_timer(attachment, monotonic_ns);
    }
}

static void let_go(struct attachment *attachment)
{
    attachment_forget(attachment, &attachment->doorbell_fd);
    readers_close(&attachment->readers);
    ring_close(&attachment->ring);
}

static void change_ring(struct attachment *attachment, const struct ring *ring)
{
    let_go(attachment);
    attachment->ring = *ring;
    attachment->generation++;
    attachment->state = ATTACHED;
    for (struct place *place = attachment->places; place != NULL; place = place->next) {
        place->held_pos = NO_POS;
        place->wait_pos = NO_POS;
    }
}

/* Takes over `readers_fd`. */
static void take_slot(struct attachment *attachment, uint32_t slot, int readers_fd)
{
    struct path folder = layout_channel(&attachment->site, attachment->channel);
    struct ring ring;
    struct readers readers = {.region = NULL};
    int doorbell_fd = doorbell_open(folder.text, slot);
    if (doorbell_fd < 0) {
        error_format(&attachment->problem, "cannot open a doorbell in %s: %m", folder.text);
    }
    if (doorbell_fd < 0 || !ring_open(&ring, folder.text, false, &attachment->problem)) {
        file_close(&readers_fd);
    } else if (!readers_adopt(&readers, readers_fd, &ring, &attachment->problem)) {
        ring_close(&ring);
    }
    if (readers.region == NULL) {
        file_close(&doorbell_fd);
        return;
    }
    change_ring(attachment, &ring);
    attachment->readers = readers;
    attachment->slot = slot;
    attachment->doorbell_fd = doorbell_fd;
    attachment_watch(attachment, doorbell_fd);
}

static void read_answer(struct attachment *attachment)
{
    struct control_message reply;
    int readers_fd;
    if (!control_receive(attachment->request_fd, &reply, &readers_fd)) {
        return;
    }
    attachment_forget(attachment, &attachment->request_fd);
    if (reply.type == CONTROL_DONE) {
        take_slot(attachment, reply.slot, readers_fd);
    } else {
        attachment->problem = reply.text;
        attachment->state = reply.type == CONTROL_REFUSED ? ATTACHMENT_REFUSED : DETACHED;
    }
}

static void try_to_attach(struct attachment *attachment)
{
    if (attachment->mode == ATTACH_MONITOR) {
        struct path folder = layout_channel(&attachment->site, attachment->channel);
        struct ring ring;
        if (ring_open(&ring, folder.text, false, &attachment->problem)) {
            change_ring(attachment, &ring);
        }
    } else if (attachment->request_fd < 0) {
        struct control_message request = control_request(CONTROL_ATTACH, attachment->channel);
        attachment->request_fd = control_ask(&attachment->site, "sm", &request, &attachment->problem);
        if (attachment->request_fd >= 0) {
            error_format(&attachment->problem, "sm does not answer");
            attachment_watch(attachment, attachment->request_fd);
        }
    }
}

static bool files_are_in_place(const struct attachment *attachment)
{
    struct path folder = layout_channel(&attachment->site, attachment->channel);
    return ring_is_in(&attachment->ring, folder.text) &&
           (attachment->mode == ATTACH_MONITOR ||
            (readers_are_in(&attachment->readers, folder.text) &&
             !readers_are_retired(&attachment->readers) &&
             doorbell_is_in(attachment->doorbell_fd, folder.text, attachment->slot)));
}

static void check(struct attachment *attachment, int64_t now_ns)
{
    if (attachment->state == ATTACHED && !files_are_in_place(attachment)) {
        attachment->state = DETACHED;
    }
    if (attachment->state != ATTACHED) {
        try_to_attach(attachment);
    }
    int64_t pause_ns = attachment->state == DETACHED ? RETRY_INTERVAL_NS : CHECK_INTERVAL_NS;
    attachment->check_ns = now_ns + (attachment->mode == ATTACH_MONITOR ? MONITOR_INTERVAL_NS : pause_ns);
}

void attachment_tend(struct attachment *attachment)
{
    if (attachment->request_fd >= 0) {
        read_answer(attachment);
    }
    int64_t now_ns = clock_monotonic_ns();
    bool is_due = now_ns >= attachment->check_ns;
    if (is_due) {
        check(attachment, now_ns);
    }
    if (is_due || now_ns >= attachment->timer_ns) {
        bool is_routine = attachment->state == ATTACHED && attachment->mode != ATTACH_MONITOR;
        set_timer(attachment, attachment->check_ns + (is_routine ? CHECK_SLACK_NS : 0));
    }
}

bool attachment_spin(const struct attachment *attachment, int64_t spin_ns)
{
    const uint8_t *next_block = ring_at(&attachment->ring, ring_head(&attachment->ring));
    int64_t deadline_ns = clock_monotonic_ns() + spin_ns;
    do {
        for (int look = 0; look < LOOKS_PER_CLOCK_READ; look++) {
            /* A small block then crosses between the cores together with the head, and not after it. */
            for (size_t line = 0; line < SMALL_BLOCK_LINES; line++) {
                __builtin_prefetch(next_block + line * CACHE_LINE);
            }
            if (attachment_has_news(attachment)) {
                return true;
            }
        }
    } while (clock_monotonic_ns() < deadline_ns);
    return false;
}

bool attachment_poll(const struct attachment *attachment, int64_t poll_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + poll_ns;
    while (!attachment_has_news(attachment)) {
        if (clock_monotonic_ns() >= deadline_ns) {
            return false;
        }
        sched_yield();
    }
    return true;
}

bool attachment_may_sleep(struct attachment *attachment)
{
    if (attachment->readers.region != NULL) {
        doorbell_drain(attachment->doorbell_fd);
        const struct place *waiting = attachment->places;
        while (waiting != NULL && waiting->wait_pos == NO_POS) {
            waiting = waiting->next;
        }
        if (waiting != NULL) {
            atomic_fetch_or(&attachment->readers.region->asleep[attachment->slot / SLOTS_PER_WORD],
                            UINT64_C(1) << attachment->slot % SLOTS_PER_WORD);
            atomic_thread_fence(memory_order_seq_cst); /* pairs with the writer's after each block */
        }
    }
    return attachment->generation == 0 || !attachment_has_news(attachment);
}

bool attachment_wait(struct attachment *attachment, int timeout_ms)
{
    struct epoll_event event;
    bool interrupted = attachment_may_sleep(attachment) &&
                       epoll_wait(attachment->events_fd, &event, 1, timeout_ms) < 0 && errno == EINTR;
    attachment_tend(attachment);
    return !interrupted;
}

void attachment_add_place(struct attachment *attachment, struct place *place)
{
    *place = (struct place){.next = attachment->places, .held_pos = NO_POS, .wait_pos = NO_POS};
    attachment->places = place;
}

void attachment_remove_place(struct attachment *attachment, struct place *place)
{
    attachment_hold(attachment, place, NO_POS);
    struct place **link = &attachment->places;
    while (*link != place) {
        REQUIRE(*link != NULL);
        link = &(*link)->next;
    }
    *link = place->next;
}

void attachment_hold(struct attachment *attachment, struct place *place, uint64_t pos)
{
    place->held_pos = pos;
    if (attachment->readers.region == NULL) {
        return;
    }
    for (const struct place *other = attachment->places; other != NULL; other = other->next) {
        pos = other->held_pos < pos ? other->held_pos : pos;
    }
    if (attachment->ring.header->settings.overflow == OVERFLOW_WAIT) {
        readers_advance(&attachment->readers, attachment->slot, pos);
    } else {
        atomic_store_explicit(&attachment->readers.region->slots[attachment->slot].pos, pos,
                              memory_order_relaxed);
    }
}

static bool await_first_ring(struct attachment *attachment, int64_t timeout_ns, struct error *error)
{
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    attachment_tend(attachment);
    while (attachment->state == DETACHED && clock_monotonic_ns() < deadline_ns) {
        attachment_wait(attachment, -1);
    }
    return attachment->state == ATTACHED || error_set(error, "%s", attachment->problem.text);
}

struct attachment *attachment_open(const struct site *site, const char *channel, enum attachment_mode mode,
                                   int64_t timeout_ns, struct error *error)
{
    if (!config_name_is_valid(channel)) {
        error_format(error, "there is no channel %s: a name has " NAME_RULE, channel);
        return NULL;
    }
    struct attachment *attachment = memory_zeroed(sizeof *attachment);
    attachment->site = *site;
    text_copy(attachment->channel, sizeof attachment->channel, channel);
    attachment->mode = mode;
    attachment->state = DETACHED;
    attachment->doorbell_fd = -1;
    attachment->request_fd = -1;
    attachment->events_fd = epoll_create1(EPOLL_CLOEXEC);
    attachment->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (attachment->events_fd < 0 || attachment->timer_fd < 0) {
        error_format(error, "cannot attach to %s: %m", channel);
    } else {
        attachment_watch(attachment, attachment->timer_fd);
        if (await_first_ring(attachment, timeout_ns, error)) {
            return attachment;
        }
    }
    attachment_close(attachment);
    return NULL;
}

void attachment_close(struct attachment *attachment)
{
    REQUIRE(attachment->places == NULL);
    let_go(attachment);
    file_close(&attachment->request_fd);
    file_close(&attachment->timer_fd);
    file_close(&attachment->events_fd);
    free(attachment);
}
