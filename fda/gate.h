/* Checks a customer's user name and password, with the slow hash off the loop. Loop thread only. */
#pragma once

#include "common/config/config.h"

typedef void gate_callback(void *context, bool is_admitted);

enum { GATE_QUEUE_LIMIT = 64 };

/* Calls back exactly once, perhaps before it returns. False, with no call, if too many checks are waiting. */
bool gate_check(const struct customer_config *customer, const char *user, const char *password,
                gate_callback *callback, void *context);
