#include <errno.h>

#include "fda/mold/sender.h"
#include "tests/unit/common/base/log_capture.h"
#include "tests/unit/fda/mold/mold_fixture.h"

static struct {
    unsigned room; /* in packets */
    int failure;   /* once there is none */
    uint64_t next_seq;
} kernel;

/* Stands in for the system call, which loopback never refuses. */
int sendmmsg(int fd, struct mmsghdr *vmessages, unsigned vlen, int flags)
{
    (void)fd;
    (void)flags;
    int taken = 0;
    for (; kernel.room > 0 && (unsigned)taken < vlen; taken++) {
        const struct iovec *piece = vmessages[taken].msg_hdr.msg_iov;
        struct mold_packet packet = {.bytes = piece->iov_base, .size = piece->iov_len};
        assert_packet_is_true(&packet, 1);
        assert_int_equal(header_of(&packet).seq, kernel.next_seq);
        kernel.next_seq += header_of(&packet).count;
        kernel.room--;
    }
    errno = kernel.failure;
    return taken > 0 ? taken : -1;
}

static void outlast(int failure)
{
    static struct sender sender;
    struct stream stream;
    struct error error;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(10, 1000);
    customer_attach();
    customer.config.mold.send_to = (struct address){"127.0.0.1", 9};
    assert_true(sender_open(&sender, &customer.agent, &error));
    stream_open(&stream, &customer.agent, &(struct progress){.next_seq = 0});
    kernel.room = 3;
    kernel.failure = failure;
    kernel.next_seq = 1;

    assert_true(sender_deliver(&sender, &stream, START_NS) <= START_NS);
    feed_messages(5, 1000);
    for (int64_t now_ns = START_NS; now_ns < START_NS + 3 * NS_PER_S;) {
        int64_t due_ns = sender_deliver(&sender, &stream, now_ns);
        sender_tick(&sender, now_ns);
        assert_int_equal(customer_alarm("cannot_send")[0] != '\0', now_ns >= START_NS + NS_PER_S);
        assert_int_equal(sender.sent.next_seq, 4);
        assert_true(attachment_may_sleep(customer.agent.attachment));
        assert_true(due_ns > now_ns);
        now_ns = due_ns;
    }
    fixture_assert_contains(customer_alarm("cannot_send"), strerror(failure));
    assert_int_equal(customer_count(COUNTER_messages), 3);
    assert_int_equal(customer_count(COUNTER_send_failures), 1000 + 40);

    kernel.room = 100;
    sender_deliver(&sender, &stream, START_NS + 4 * NS_PER_S);
    sender_deliver(&sender, &stream, START_NS + 4 * NS_PER_S);
    sender_tick(&sender, START_NS + 4 * NS_PER_S);
    assert_int_equal(kernel.next_seq, 16);
    assert_int_equal(sender.sent.next_seq, 16);
    assert_string_equal(customer_alarm("cannot_send"), "");
    stream_close(&stream);
    file_close(&sender.socket);
    peers_detach();
}

static void a_failure_delays_the_stream_and_drops_nothing(void **state)
{
    (void)state;
    log_capture_start();
    outlast(EAGAIN);
    outlast(ENOBUFS);
    outlast(ENETUNREACH);
    log_capture_stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {PEERS_TEST(a_failure_delays_the_stream_and_drops_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
