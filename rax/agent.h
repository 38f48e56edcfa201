/* A replay agent's work: turns where fss says that a position lies into what the cursor is sent. */
#pragma once

#include "common/control/messages.h"

enum agent_outcome {
    AGENT_ANSWERED,
    AGENT_FOUND_DAMAGE, /* the reply declares it, and its text says where */
    AGENT_FAILED,       /* the reply says why */
};

/* `segment_fd` gets the descriptor that goes with a range, else -1. */
enum agent_outcome agent_answer(const char *store_folder, const struct location *location,
                                struct control_message *reply, int *segment_fd);
