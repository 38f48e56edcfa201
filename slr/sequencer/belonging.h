/* Whether a packet from a line is of the channel's session. */
#pragma once

#include "slr/sequencer/succession.h"

/* If it is not, `evidence` says what it shows of another. Changes nothing. */
bool belongs_to_incumbent(const struct succession *succession, const struct packet *packet, int64_t now_ns,
                          enum evidence *evidence);
