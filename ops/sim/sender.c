#include "ops/sim/sender.h"

#include <errno.h>

#include "common/base/command.h"
#include "common/base/files.h"

/* Above what the kernel queues for a host that does not answer ARP, so that such a line never blocks. */
enum { SEND_BUFFER_SIZE = 1 << 20 };

/* Connecting a UDP socket sends nothing. It is undone, since it makes an error of a closed port. */
static bool has_route(const struct sim_sender *sender)
{
    const struct sockaddr nobody = {.sa_family = AF_UNSPEC};
    return connect(sender->fd, &sender->to.any, endpoint_size(&sender->to)) == 0 &&
           connect(sender->fd, &nobody, sizeof nobody) == 0;
}

bool sim_sender_open(struct sim_sender *sender, const struct sim_line_plan *line, int hops,
                     struct error *error)
{
    sender->to = line->to;
    sender->fd = udp_open_sender(&line->to, line->interface, hops, error);
    if (sender->fd < 0) {
        return false;
    }
    if (!has_route(sender)) {
        bool lacks_interface = endpoint_is_multicast(&line->to) && line->interface == NULL;
        error_format(error, "cannot send to %s: %m%s", endpoint_print(&line->to).text,
                     lacks_interface ? "; name a way out with --interface" : "");
        file_close(&sender->fd);
        return false;
    }
    setsockopt(sender->fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_SIZE}, sizeof(int));
    for (size_t i = 0; i < SIM_SEND_CAPACITY; i++) {
        sender->pieces[i].iov_base = sender->bytes[i];
        sender->headers[i].msg_hdr = (struct msghdr){
            .msg_name = &sender->to,
            .msg_namelen = endpoint_size(&sender->to),
            .msg_iov = &sender->pieces[i],
            .msg_iovlen = 1,
        };
    }
    return true;
}

void sim_sender_close(struct sim_sender *sender)
{
    file_close(&sender->fd);
}

bool sim_sender_make_room(struct sim_sender *sender)
{
    return sender->end < SIM_SEND_BATCH || sim_sender_flush(sender);
}

void sim_sender_add(struct sim_sender *sender, const uint8_t *bytes, size_t size)
{
    REQUIRE(sender->end < SIM_SEND_CAPACITY);
    memcpy(sender->bytes[sender->end], bytes, size);
    sender->pieces[sender->end++].iov_len = size;
}

bool sim_sender_flush(struct sim_sender *sender)
{
    while (sender->first < sender->end) {
        int count = sendmmsg(sender->fd, sender->headers + sender->first, sender->end - sender->first, 0);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            return false;
        }
        if (count < 0 && sender->refused++ == 0) {
            command_fail(EXIT_OK, "warning: cannot send to %s: %m", endpoint_print(&sender->to).text);
        }
        sender->first += count < 0 ? 1 : (unsigned)count;
    }
    sender->first = 0;
    sender->end = 0;
    return true;
}
