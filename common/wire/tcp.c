#include "common/wire/tcp.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "common/base/files.h"

struct addrinfo *tcp_resolve(const struct address *address, struct error *error)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *found = NULL;
    int result = getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0) {
        error_format(error, "cannot look up %s: %s", address->host, gai_strerror(result));
    }
    return found;
}

static void switch_on(int socket, int level, int option)
{
    setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

/* An accepted socket inherits these from its listener. */
static int open_socket(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        switch_on(fd, IPPROTO_TCP, TCP_NODELAY);
        switch_on(fd, SOL_SOCKET, SO_KEEPALIVE);
        switch_on(fd, SOL_SOCKET, SO_REUSEADDR);
    }
    return fd;
}

int tcp_listen(const struct addrinfo *address)
{
    int fd = open_socket(address);
    if (fd >= 0 && (bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)) {
        file_close(&fd);
    }
    return fd;
}

int tcp_accept(int listener, struct address_text *peer)
{
    struct sockaddr_storage name;
    socklen_t size = sizeof name;
    int fd = accept4(listener, (struct sockaddr *)&name, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        struct address address = {.port = 0};
        char port[8] = "";
        getnameinfo((struct sockaddr *)&name, size, address.host, sizeof address.host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
        address.port = (uint16_t)strtoul(port, NULL, 10);
        *peer = address_print(&address);
    }
    return fd;
}

int tcp_connect(const struct addrinfo *address)
{
    int fd = open_socket(address);
    if (fd >= 0 && connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) {
        file_close(&fd);
    }
    return fd;
}

bool tcp_is_stalled(int socket)
{
    /* Bytes also pile up when the link is dead, but then retransmissions or probes go unanswered. */
    int unsent = 0;
    struct tcp_info info;
    socklen_t size = sizeof info;
    return ioctl(socket, SIOCOUTQNSD, &unsent) == 0 && unsent > 0 &&
           getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_retransmits == 0 &&
           info.tcpi_probes <= 2;
}
