/* What the driver asks of a benchmark program, and how the two talk.
 *
 * A program prints `ready` once it is set up, and its result as one line of JSON. A producer starts at a line
 * on standard input. All stay until standard input closes, so that none exits while another is being timed.
 * Times are CLOCK_MONOTONIC, which every process shares. Any failure ends the program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "common/base/command.h"
#include "common/base/error.h"

#define JOB_NUMBERS(X)                                                  \
    X(port, "the loopback port to listen on or connect to")             \
    X(upstream, "the port of a relay's source, or of a request server") \
    X(count, "messages in the session")                                 \
    X(size, "bytes in a message published to shared memory")            \
    X(rate, "single messages a second; 0 is flat out, in batches")      \
    X(pipeline, "messages between two waits for an acknowledgement")    \
    X(packing, "messages in a Mold packet")                             \
    X(consumers, "how many consumers there are")                        \
    X(index, "which consumer this is, from 0")                          \
    X(logins, "how many logins to time")                                \
    X(memory, "the inherited descriptor of a bare ring's memory")       \
    X(doorbell, "the inherited eventfd of a bare ring's sleeping consumer")

#define JOB_TEXTS(X)                                                       \
    X(protocol, "soup, nats, redis-pubsub or redis-stream")                \
    X(role, "producer or consumer")                                        \
    X(wait, "how a consumer of shared memory waits: spin, sleep or yield") \
    X(channel, "the dfh channel")                                          \
    X(samples, "the file to write latencies to, as 64-bit nanoseconds")    \
    X(file, "a capture, or the BinaryFILE that the feed must match")

/* What was not given is 0 or "". */
struct job {
#define X(name, help) uint64_t name;
    JOB_NUMBERS(X)
#undef X
#define X(name, help) const char *name;
    JOB_TEXTS(X)
#undef X
    const char *config;
};

struct job job_parse(const char *summary, int argc, char **argv);

#define job_fail(...) exit(command_fail(EXIT_FAILED, __VA_ARGS__))

void job_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether the driver sent a line within the time (-1: no limit). Exits once it has closed the pipe. */
bool job_await_signal(int timeout_ms);

_Noreturn void job_linger(void);
