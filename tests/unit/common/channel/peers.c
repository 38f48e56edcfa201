#include "tests/unit/common/channel/peers.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/control/control.h"

enum { MOST_OPEN = 8, MOST_RANGE_BLOCKS = 1000 };

struct rax rax;
static int rax_listener;

static struct {
    int listener;
    int stop_fd;
    pthread_t thread;
    atomic_bool refuses;
} sm;

static struct attachment *attachments[MOST_OPEN];
static size_t attachment_count;
static struct cursor *cursors[MOST_OPEN];
static size_t cursor_count;

/* Returns the connection, or -1 if nobody waits. */
static int take_request(int listener, struct control_message *request)
{
    struct pollfd caller = {accept(listener, NULL, NULL), POLLIN, 0};
    if (caller.fd >= 0) {
        poll(&caller, 1, DEADLINE_MS);
        bool has_come = control_receive(caller.fd, request, NULL);
        REQUIRE(has_come);
    }
    return caller.fd;
}

/* Returns the descriptor that goes with the reply. */
static int admit(struct control_message *reply)
{
    struct ring ring = {.header = NULL};
    struct readers readers = {.region = NULL};
    int fd = -1;
    if (ring_open(&ring, feed.folder.text, false, &reply->text) &&
        readers_open(&readers, feed.folder.text, &ring, true, &reply->text) &&
        !readers_are_retired(&readers)) {
        fd = readers_admit(&readers, feed.folder.text, &reply->slot, &reply->text);
    }
    readers_close(&readers);
    ring_close(&ring);
    reply->type = fd >= 0 ? CONTROL_DONE : CONTROL_LATER;
    return fd;
}

/* A session gets the name that it asks for. */
static void answer_as_sm(int caller, struct control_message *message)
{
    int passed_fd = -1;
    if (sm.refuses) {
        *message = control_failure(CONTROL_REFUSED, &(struct error){"there is no such channel"});
    } else if (message->type == CONTROL_ATTACH) {
        passed_fd = admit(message);
    } else {
        message->type = CONTROL_DONE;
    }
    control_send(caller, message, passed_fd);
    file_close(&passed_fd);
}

static void *run_sm(void *unused)
{
    struct pollfd events[] = {{sm.listener, POLLIN, 0}, {sm.stop_fd, POLLIN, 0}};
    while (poll(events, COUNT_OF(events), -1) < 0 || events[1].revents == 0) {
        struct control_message message;
        int caller = take_request(sm.listener, &message);
        if (caller >= 0) {
            answer_as_sm(caller, &message);
            close(caller);
        }
    }
    return unused;
}

void sm_refuse(void)
{
    sm.refuses = true;
}

void sm_accept(void)
{
    sm.refuses = false;
}

static uint64_t last_session_named(const char *name)
{
    uint64_t ordinal = feed_block(feed.count - 1)->session;
    while (ordinal > 0 && strcmp(feed_session(ordinal).name, name) != 0) {
        ordinal--;
    }
    return ordinal;
}

static int make_range(struct position from, struct range *range)
{
    size_t first = feed_find(from);
    size_t end = first;
    while (end < feed.count && end - first < rax.range_blocks && feed_block(end)->session == from.session) {
        end++;
    }
    int fd = memfd_create("segment", 0);
    uint64_t offsets[MOST_RANGE_BLOCKS + 1];
    feed_write_segment(fd, first, end, offsets);
    if (rax.tears_next && end - first > 1) {
        rax.tears_next = false;
        flip_byte(fd, offsets[1] + sizeof(struct block));
    }
    *range = (struct range){from, offsets[0], offsets[end - first]};
    return fd;
}

static void answer_as_rax(int caller, const struct replay *request)
{
    struct control_message reply = control_request(CONTROL_LATER, "");
    struct position from = request->from;
    if (from.session == 0) {
        from = position_of(last_session_named(request->session_name), 0);
    }
    int segment = -1;
    if (rax.puts_off > 0) {
        rax.puts_off--;
    } else if (from.session == 0) {
        reply.type = CONTROL_REFUSED;
    } else if (from.seq == 0) {
        struct session session = feed_session(from.session);
        reply.type = CONTROL_NOTICE;
        reply.notice = notice_start(&session);
    } else {
        reply.type = CONTROL_RANGE;
        segment = make_range(from, &reply.range);
    }
    control_send(caller, &reply, segment);
    file_close(&segment);
    rax.answers++;
}

void rax_serve(void)
{
    struct control_message request;
    for (int caller; (caller = take_request(rax_listener, &request)) >= 0; close(caller)) {
        assert_int_equal(request.type, CONTROL_REPLAY);
        assert_string_equal(request.channel, FEED_CHANNEL);
        if (rax.drops > 0) {
            rax.drops--;
        } else {
            answer_as_rax(caller, &request.replay);
        }
    }
}

struct attachment *peers_attach(enum attachment_mode mode)
{
    struct error error;
    struct attachment *attachment =
        attachment_open(&feed.site, FEED_CHANNEL, mode, DEADLINE_MS * NS_PER_MS, &error);
    if (attachment == NULL) {
        fail_msg("%s", error.text);
    }
    REQUIRE(attachment_count < MOST_OPEN);
    return attachments[attachment_count++] = attachment;
}

struct cursor *peers_open_cursor(struct attachment *attachment, const char *session, uint64_t from_seq)
{
    REQUIRE(cursor_count < MOST_OPEN);
    return cursors[cursor_count++] = cursor_open(attachment, session, from_seq);
}

void peers_detach(void)
{
    while (cursor_count > 0) {
        cursor_close(cursors[--cursor_count]);
    }
    while (attachment_count > 0) {
        attachment_close(attachments[--attachment_count]);
    }
    struct control_message abandoned;
    for (int caller; (caller = take_request(rax_listener, &abandoned)) >= 0;) {
        close(caller);
    }
}

int peers_enter(void **state)
{
    struct error error;
    feed_enter(state);
    assert_true(folder_create(feed.site.run_dir.text, &error));
    rax = (struct rax){.range_blocks = MOST_RANGE_BLOCKS};
    rax_listener = control_listen(&feed.site, "rax", &error);
    sm.listener = control_listen(&feed.site, "sm", &error);
    sm.stop_fd = eventfd(0, 0);
    sm.refuses = false;
    assert_true(rax_listener >= 0 && sm.listener >= 0 && sm.stop_fd >= 0);
    return pthread_create(&sm.thread, NULL, run_sm, NULL);
}

int peers_leave(void **state)
{
    eventfd_write(sm.stop_fd, 1);
    pthread_join(sm.thread, NULL);
    peers_detach();
    close(sm.stop_fd);
    close(sm.listener);
    close(rax_listener);
    return feed_leave(state);
}
