#include "fda/mold/request_port.h"

#include <string.h>

#include "common/base/files.h"

/* Room for many receivers that lose the same packets. The kernel caps it at net.core.rmem_max. */
enum { RECEIVE_BUFFER_SIZE = 1024 * 1024 };

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
};

static bool set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

int request_port_open(const struct address *address, struct error *error)
{
    union endpoint local;
    int socket = endpoint_resolve(address, &local, error) ? udp_bind(&local, error) : -1;
    if (socket < 0) {
        return -1;
    }
    bool tells_address = local.any.sa_family == AF_INET6
                             ? set_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, true)
                             : set_option(socket, IPPROTO_IP, IP_PKTINFO, true);
    if (!tells_address || !set_option(socket, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_SIZE)) {
        error_format(error, "cannot listen on %s: %m", endpoint_print(&local).text);
        file_close(&socket);
    }
    return socket;
}

ssize_t request_port_receive(int socket, void *bytes, size_t capacity, union endpoint *peer,
                             union endpoint *local)
{
    union control control;
    struct msghdr message = {.msg_name = peer,
                             .msg_namelen = sizeof *peer,
                             .msg_iov = &(struct iovec){bytes, capacity},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(socket, &message, MSG_TRUNC);
    const struct cmsghdr *header = size >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    memset(local, 0, sizeof *local);
    if (header != NULL && header->cmsg_level == IPPROTO_IPV6) {
        struct in6_pktinfo info;
        memcpy(&info, CMSG_DATA(header), sizeof info);
        local->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_addr = info.ipi6_addr};
    } else if (header != NULL) {
        struct in_pktinfo info;
        memcpy(&info, CMSG_DATA(header), sizeof info);
        local->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = info.ipi_spec_dst};
    }
    return size;
}

/* Returns the room that it takes. */
static size_t put_control(union control *control, int level, int type, const void *data, size_t size)
{
    memset(control, 0, sizeof *control);
    control->header.cmsg_len = CMSG_LEN(size);
    control->header.cmsg_level = level;
    control->header.cmsg_type = type;
    memcpy(control->bytes + CMSG_LEN(0), data, size);
    return CMSG_SPACE(size);
}

static size_t put_source(union control *control, const union endpoint *local)
{
    if (local->any.sa_family == AF_INET6) {
        struct in6_pktinfo info = {.ipi6_addr = local->v6.sin6_addr};
        return put_control(control, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
    struct in_pktinfo info = {.ipi_spec_dst = local->v4.sin_addr};
    return put_control(control, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
}

bool request_port_answer(int socket, const void *bytes, size_t size, const union endpoint *peer,
                         const union endpoint *local)
{
    union control control;
    struct msghdr message = {.msg_name = (void *)peer,
                             .msg_namelen = endpoint_size(peer),
                             .msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = put_source(&control, local)};
    return sendmsg(socket, &message, 0) >= 0;
}
