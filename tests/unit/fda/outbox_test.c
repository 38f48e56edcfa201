#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fda/outbox.h"
#include "tests/unit/common/schema/samples.h"

enum { OURS, THEIRS };

static void connect_narrowly(int sockets[2])
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets), 0);
    assert_int_equal(setsockopt(sockets[OURS], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int)), 0);
}

static void receive(int socket, struct sample *received, size_t most)
{
    uint8_t bytes[UINT16_MAX];
    ssize_t got = read(socket, bytes, most < sizeof bytes ? most : sizeof bytes);
    sample_add(received, bytes, got > 0 ? (size_t)got : 0);
}

/* Some pieces are empty. Returns the offset reached. */
static size_t add_pieces(struct outbox *outbox, struct sample content, size_t offset, struct random *random)
{
    for (int i = 0; i < 20 && offset < content.size && !outbox_is_full(outbox); i++) {
        size_t size = random_below(random, random_below(random, 20) == 0 ? 30000 : 20);
        size = size < content.size - offset ? size : content.size - offset;
        outbox_add(outbox, content.bytes + offset, size);
        offset += size;
    }
    return offset;
}

static void partial_writes_deliver_every_byte_in_order(void **state)
{
    (void)state;
    struct random random = {1};
    struct sample content = {NULL}, received = {NULL};
    sample_add_random(&content, 2000000, &random);
    struct outbox outbox = {.first = 0};
    int sockets[2];
    connect_narrowly(sockets);

    size_t partial_writes = 0;
    for (size_t added = 0, round = 0; received.size < content.size; round++) {
        assert_true(round < content.size);
        added = add_pieces(&outbox, content, added, &random);
        assert_true(outbox_send(&outbox, sockets[OURS]));
        partial_writes += !outbox_is_empty(&outbox);
        receive(sockets[THEIRS], &received, random_below(&random, 10000));
    }

    assert_true(partial_writes > 0);
    assert_true(outbox_is_empty(&outbox));
    sample_assert_equal(received, content);
    sample_free(&content);
    sample_free(&received);
    close(sockets[OURS]);
    close(sockets[THEIRS]);
}

static void a_full_socket_is_no_failure_but_a_closed_one_is(void **state)
{
    (void)state;
    static const uint8_t bytes[1000];
    struct outbox outbox = {.first = 0};
    int sockets[2];
    connect_narrowly(sockets);
    while (!outbox_is_full(&outbox)) {
        outbox_add(&outbox, bytes, sizeof bytes);
    }

    assert_true(outbox_send(&outbox, sockets[OURS]));
    assert_true(outbox_send(&outbox, sockets[OURS]));
    assert_false(outbox_is_empty(&outbox));

    close(sockets[THEIRS]);
    assert_false(outbox_send(&outbox, sockets[OURS]));
    assert_true(errno == EPIPE || errno == ECONNRESET);
    close(sockets[OURS]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(partial_writes_deliver_every_byte_in_order),
        cmocka_unit_test(a_full_socket_is_no_failure_but_a_closed_one_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
