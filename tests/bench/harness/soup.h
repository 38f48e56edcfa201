/* The parts of the SoupBinTCP codec that a client with a parser of its own needs. */
#pragma once

#include "tests/bench/harness/link.h"

enum { SOUP_HEADER_SIZE = 3 };

/* Asks for the current session from the link's next number. False if the peer has gone. */
bool soup_send_login(struct link *link);

/* The size of the first packet with its header; 0 if it is not whole yet. */
size_t soup_packet_size(const uint8_t *bytes, size_t size);

/* Takes one packet that is not a message. */
size_t soup_control(struct link *link, const uint8_t *bytes, size_t size);
