/* Datagrams to one address, many to a system call. */
#pragma once

#include <sys/socket.h>

#include "ops/sim/plan.h"

enum { SIM_SEND_BATCH = 64, SIM_SEND_CAPACITY = 2 * SIM_SEND_BATCH };

struct sim_sender {
    int fd;
    union endpoint to;
    uint64_t refused; /* datagrams that the system would not send, which are lost */
    unsigned first;   /* the queue runs from here to `end` */
    unsigned end;
    struct mmsghdr headers[SIM_SEND_CAPACITY];
    struct iovec pieces[SIM_SEND_CAPACITY];
    uint8_t bytes[SIM_SEND_CAPACITY][MOLD_LARGEST_PACKET]; /* only the pages in use take memory */
};

/* `sender` starts zeroed. Fails if there is no route. */
bool sim_sender_open(struct sim_sender *sender, const struct sim_line_plan *line, int hops,
                     struct error *error);
void sim_sender_close(struct sim_sender *sender);

/* Whether a further SIM_SEND_BATCH datagrams can be added. It may send to make room. */
bool sim_sender_make_room(struct sim_sender *sender);
void sim_sender_add(struct sim_sender *sender, const uint8_t *bytes, size_t size);

/* False if some must wait, because the interface is slower than we are. */
bool sim_sender_flush(struct sim_sender *sender);
