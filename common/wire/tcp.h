/* TCP sockets that never block and never delay a small write. */
#pragma once

#include <netdb.h>

#include "common/config/address.h"

/* Blocks while a name is looked up. The caller frees the result with freeaddrinfo(). NULL on failure. */
struct addrinfo *tcp_resolve(const struct address *address, struct error *error);

/* These return the socket, or -1 with errno set. */
int tcp_listen(const struct addrinfo *address);
int tcp_accept(int listener, struct address_text *peer);
int tcp_connect(const struct addrinfo *address); /* it becomes writable once that is settled */

/* Whether the peer is there but has stopped reading: bytes wait for its window to open. */
bool tcp_is_stalled(int socket);
