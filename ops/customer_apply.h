/* Puts a change to one customer into force, or leaves the configuration as it was. */
#pragma once

#include "ops/customer_edit.h"

enum customer_action { CUSTOMER_ADD, CUSTOMER_SET, CUSTOMER_REMOVE };

struct customer_request {
    enum customer_action action;
    const char *name;
    struct changes changes;
};

/* `config_path` is as config_find() gives it. Returns the exit code; `error` says why unless it is EXIT_OK.
 */
int customer_apply(const char *config_path, const struct customer_request *request, struct error *error);
