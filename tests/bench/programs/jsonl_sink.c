/* Reads JSON lines from standard input to its end, and checks the `seq` of each. Notices have none. */
#include <inttypes.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/bench/harness/link.h"

static const char SEQ_KEY[] = "\"seq\":";

static size_t check_lines(const uint8_t *bytes, size_t size, uint64_t *received)
{
    size_t used = 0;
    for (size_t taken; (taken = line_size(bytes + used, size - used)) > 0; used += taken) {
        const char *key = memmem(bytes + used, taken, SEQ_KEY, strlen(SEQ_KEY));
        if (key != NULL && strtoull(key + strlen(SEQ_KEY), NULL, 10) != ++*received) {
            job_fail("in place of message %" PRIu64 " came %.*s", *received, (int)taken,
                     (const char *)bytes + used);
        }
    }
    return used;
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Checks the numbers of JSON lines.", argc, argv);
    int64_t start_ns = clock_monotonic_ns();
    static uint8_t input[LINK_CHUNK_SIZE];
    uint64_t received = 0;
    size_t held = 0;
    for (ssize_t got; (got = read(STDIN_FILENO, input + held, sizeof input - held)) > 0;) {
        size_t size = held + (size_t)got;
        size_t used = check_lines(input, size, &received);
        held = size - used;
        memmove(input, input + used, held);
    }
    consumer_finish(&job, start_ns, received, NULL);
}
