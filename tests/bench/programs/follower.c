/* A Soup customer that logs in again at its next number whenever it is cut off, and compares every message
 * with the file being played. At each line from the driver it reports the longest silence since the one
 * before. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/bytes.h"
#include "common/base/clock.h"
#include "tests/bench/harness/soup.h"

enum { RETRY_MS = 2 };

static struct {
    const uint8_t *next; /* in the file */
    const uint8_t *end;
    uint64_t received;
    int64_t heard_ns;
    int64_t longest_silence_ns;
} feed;

static void map_file(const char *path)
{
    int fd = open(path, O_RDONLY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        job_fail("cannot read %s: %m", path);
    }
    feed.next = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (feed.next == MAP_FAILED) {
        job_fail("cannot map %s: %m", path);
    }
    feed.end = feed.next + status.st_size;
}

static void note_silence(int64_t now_ns)
{
    if (now_ns - feed.heard_ns > feed.longest_silence_ns) {
        feed.longest_silence_ns = now_ns - feed.heard_ns;
    }
}

static void take_message(struct link *link, const uint8_t *message, size_t size)
{
    if ((size_t)(feed.end - feed.next) < size + 2 || load_be16(feed.next) != size ||
        memcmp(feed.next + 2, message, size) != 0) {
        job_fail("message %" PRIu64 " differs from the file's", link->next_seq);
    }
    feed.next += size + 2;
    feed.received = link->next_seq++;
    note_silence(link->read_ns);
    feed.heard_ns = link->read_ns;
}

static size_t parse(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    for (size_t packet_size; (packet_size = soup_packet_size(bytes + used, size - used)) > 0;
         used += packet_size) {
        if (bytes[used + 2] == 'S') {
            take_message(link, bytes + used + SOUP_HEADER_SIZE, packet_size - SOUP_HEADER_SIZE);
        } else {
            soup_control(link, bytes + used, packet_size);
        }
    }
    return used;
}

static void answer_driver(int timeout_ms)
{
    if (job_await_signal(timeout_ms)) {
        note_silence(clock_monotonic_ns());
        job_say("{\"received\": %" PRIu64 ", \"silence_ns\": %" PRId64 "}", feed.received,
                feed.longest_silence_ns);
        feed.longest_silence_ns = 0;
    }
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Follows a Soup feed across disconnections.", argc, argv);
    map_file(job.file);
    struct protocol protocol = soup_protocol;
    protocol.parse = parse;
    feed.heard_ns = clock_monotonic_ns();
    for (;;) {
        int fd = loopback_try_connect(job.port);
        if (fd >= 0) {
            struct link *link = link_open(&protocol, fd, feed.received + 1, job.count);
            bool logged_in = soup_send_login(link);
            while (logged_in && link_try_receive(link, 0)) {
                answer_driver(0);
            }
            link_close(link);
        }
        answer_driver(RETRY_MS);
    }
}
