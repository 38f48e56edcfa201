/* Checks a customer's user name and password, with the slow hash off the loop. Loop thread only. */
#pragma once

#include "common/config/config.h"

typedef void gate_callback(void *context, bool is_admitted);

/* Calls back exactly once, perhaps before it returns. */
void gate_check(const struct customer_config *customer, const char *user, const char *password,
                gate_callback *callback, void *context);
