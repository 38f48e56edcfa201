/* A socket on which packets arrive: a multicast or unicast line, or the answers to re-requests. */
#pragma once

#include "common/config/channel_config.h"
#include "common/wire/udp.h"

enum { LINE_BATCH = 64 };

struct line {
    int socket;
    union endpoint address;
    const char *interface;
    union endpoint senders[ADDRESS_LIST_LIMIT];
    size_t sender_count;
    uint32_t kernel_drops;
    bool is_flooded;
    int64_t batch_ns; /* when the last batch began to arrive */
};

struct arrival {
    const uint8_t *bytes;
    size_t size;
    const union endpoint *from; /* only if the line has senders */
    int64_t recv_ns;            /* by the kernel */
};

/* Line A is 0 and line B is 1. Blocks while names are looked up. */
bool line_open(struct line *line, const struct udp_config *config, unsigned index, struct error *error);

/* On a port of the system's choice, from which `server` can be asked. */
bool line_open_for_answers(struct line *line, const union endpoint *server, struct error *error);

/* A membership goes with its interface, and this takes it up again once that is back. */
bool line_join(const struct line *line, struct error *error);

/* Takes what is waiting, and returns how much. It is borrowed until the next call for any line. */
size_t line_receive(struct line *line, struct arrival arrivals[static LINE_BATCH]);

bool line_admits(const struct line *line, const union endpoint *from);

/* How many packets the kernel has dropped since the last call. */
uint32_t line_take_kernel_drops(struct line *line);
