#include "fda/outbox.h"

#include <errno.h>
#include <sys/socket.h>

#include "common/base/error.h"

void outbox_add(struct outbox *outbox, const void *bytes, size_t size)
{
    REQUIRE(!outbox_is_full(outbox));
    outbox->pieces[outbox->end++] = (struct iovec){(void *)bytes, size};
}

bool outbox_send(struct outbox *outbox, int socket)
{
    struct msghdr message = {.msg_iov = outbox->pieces + outbox->first,
                             .msg_iovlen = outbox->end - outbox->first};
    ssize_t result = sendmsg(socket, &message, MSG_NOSIGNAL);
    if (result < 0) {
        return errno == EAGAIN;
    }
    size_t sent = (size_t)result;
    while (!outbox_is_empty(outbox) && sent >= outbox->pieces[outbox->first].iov_len) {
        sent -= outbox->pieces[outbox->first++].iov_len;
    }
    if (outbox_is_empty(outbox)) {
        outbox->first = 0;
        outbox->end = 0;
    } else {
        struct iovec *piece = &outbox->pieces[outbox->first];
        *piece = (struct iovec){(char *)piece->iov_base + sent, piece->iov_len - sent};
    }
    return true;
}
