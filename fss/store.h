/* One channel's store: its segments and what the catalogue says of them. Loop thread only. */
#pragma once

#include "common/control/messages.h"
#include "fss/catalog.h"

struct store {
    char channel[NAME_SIZE];
    struct path folder;
    struct catalog *catalog;
    struct store_state state;     /* all up to here has been written, and is in the catalogue */
    struct position acknowledged; /* past the tail if recovery found less than had been synced */
};

/* Finds where the segments end, cuts off a torn tail, and brings the catalogue into line, from the start if
 * it does not match them. Afterwards all is synced. */
bool store_recover(struct store *store, struct error *error);

/* The answer to CONTROL_LOCATE. */
struct control_message store_locate(const struct store *store, const struct replay *request);

/* All but may_have_lost. */
void store_describe_past(const struct store *store, struct ring_past *past);
