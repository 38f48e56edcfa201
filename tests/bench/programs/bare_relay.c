/* Baseline: the least that a process between a source and its customers can do. After the Soup logins it
 * reads a chunk and writes it to each customer, without looking inside or storing anything. */
#include <errno.h>
#include <unistd.h>

#include "tests/bench/harness/link.h"

enum { MAX_CUSTOMERS = 1024 };

int main(int argc, char **argv)
{
    struct job job = job_parse("Copies one TCP stream to several.", argc, argv);
    if (job.consumers > MAX_CUSTOMERS) {
        job_fail("--consumers is at most %d", MAX_CUSTOMERS);
    }
    int listener = loopback_listen(job.port);
    job_say("listening");
    static struct link *customers[MAX_CUSTOMERS];
    for (uint64_t i = 0; i < job.consumers; i++) {
        customers[i] = link_open(&soup_protocol, loopback_accept(listener), 1, 0);
        soup_protocol.greet_as_source(customers[i]);
    }
    struct link *source = link_open(&soup_protocol, loopback_connect(job.upstream), 1, 0);
    soup_protocol.greet_as_sink(source);
    job_say("ready");

    for (;;) {
        ssize_t got = read(source->fd, source->input, sizeof source->input);
        if (got == 0 || (got < 0 && errno != EAGAIN)) {
            job_linger();
        }
        for (uint64_t i = 0; got > 0 && i < job.consumers; i++) {
            link_send(customers[i], source->input, (size_t)got);
        }
    }
}
