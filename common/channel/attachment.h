/* One process's hold on a channel, shared by its cursors: the mapped ring, a slot from sm, and one descriptor
 * to sleep on. When the ring is replaced it attaches again by itself. One thread.
 *
 * Its owner loops: attachment_tend(); read every cursor until it waits; if attachment_may_sleep(), sleep
 * until events_fd is readable. */
#pragma once

#include "common/channel/readers.h"

enum attachment_mode {
    ATTACH_SHARED,  /* for any number of cursors */
    ATTACH_SINGLE,  /* for one, read to its wait before each attachment_tend(): it may borrow from the ring */
    ATTACH_MONITOR, /* writes nothing and asks nobody, so it polls and has no history */
};

enum attachment_state { ATTACHED, DETACHED, ATTACHMENT_REFUSED };

/* Where one cursor stands in the ring. */
struct place {
    struct place *next;
    uint64_t held_pos; /* it still needs the bytes from here on; NO_POS when it is not in the ring */
    uint64_t wait_pos; /* it waits for the head to leave this; NO_POS when it does not */
};

struct attachment {
    struct ring ring; /* the last one, while detached; closed until first attached */
    struct readers readers;
    uint32_t slot;
    uint64_t generation; /* counts the times that it attached */
    enum attachment_mode mode;
    enum attachment_state state;
    struct error problem; /* why it is not attached */
    struct place *places;
    int events_fd;
    int timer_fd;
    int doorbell_fd;
    int request_fd;
    int64_t timer_ns;
    int64_t check_ns; /* when to look at the files next, or to try to attach */
    char channel[NAME_SIZE];
    struct site site;
};

/* Returns once attached, after waiting up to timeout_ns for sm. NULL on failure. */
struct attachment *attachment_open(const struct site *site, const char *channel, enum attachment_mode mode,
                                   int64_t timeout_ns, struct error *error);
void attachment_close(struct attachment *attachment);

void attachment_tend(struct attachment *attachment);

/* Whether a cursor that waits at the head has something to read. Cheap enough to spin on. */
static inline bool attachment_has_news(const struct attachment *attachment)
{
    uint64_t head_pos = ring_head(&attachment->ring);
    for (const struct place *place = attachment->places; place != NULL; place = place->next) {
        if (place->wait_pos < head_pos) {
            return true;
        }
    }
    return false;
}

/* Both look for news for up to that long. The second lets other processes have the processor meanwhile. */
bool attachment_spin(const struct attachment *attachment, int64_t spin_ns);
bool attachment_poll(const struct attachment *attachment, int64_t poll_ns);

/* Asks the writer to ring. False if there is news already. */
bool attachment_may_sleep(struct attachment *attachment);

/* For an owner without an event loop: sleeps if it may, for ever with a negative time, then tends.
 * False if a signal came. */
bool attachment_wait(struct attachment *attachment, int timeout_ms);

/* For cursors. */
void attachment_add_place(struct attachment *attachment, struct place *place);
void attachment_remove_place(struct attachment *attachment, struct place *place);
void attachment_hold(struct attachment *attachment, struct place *place, uint64_t pos);
void attachment_watch(struct attachment *attachment, int fd);
void attachment_forget(struct attachment *attachment, int *fd); /* and closes it */
void attachment_wake_at(struct attachment *attachment, int64_t monotonic_ns);
