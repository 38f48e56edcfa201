/* A UDP port that answers from the address that was asked. On a wildcard address the kernel would choose by
 * its routes, and a receiver's firewall or connected socket would then drop the answer. */
#pragma once

#include "common/wire/udp.h"

/* Returns the socket, or -1. */
int request_port_open(const struct address *address, struct error *error);

/* Returns the datagram's whole size, which may exceed `capacity`, or -1 if none is waiting. */
ssize_t request_port_receive(int socket, void *bytes, size_t capacity, union endpoint *peer,
                             union endpoint *local);

/* False, with errno set, if it could not be sent. */
bool request_port_answer(int socket, const void *bytes, size_t size, const union endpoint *peer,
                         const union endpoint *local);
