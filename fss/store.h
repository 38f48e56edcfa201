/* One channel's store: its segments and what the catalogue says of them. Loop thread only. */
#pragma once

#include "common/channel/expiry.h"
#include "common/control/messages.h"
#include "fss/catalog.h"

struct store {
    char channel[NAME_SIZE];
    struct path folder;
    struct catalog *catalog;
    struct store_state state;     /* all up to here has been written, and is in the catalogue */
    struct position acknowledged; /* past the tail if recovery found less than had been synced */
    struct expiry expiry;
    struct error damage; /* what recovery found that costs more than some blocks; else blank */
};

/* Finds where the segments end, cuts off a torn tail, and brings the catalogue into line, from the start if
 * it does not match them. Afterwards all is synced. */
bool store_recover(struct store *store, struct error *error);

/* The answer to CONTROL_LOCATE. */
struct control_message store_locate(const struct store *store, const struct replay *request);

/* From now on answers that all has expired that lies before the segment at `kept`, or before the tail. */
void store_expire(struct store *store, struct position kept);

/* Sets room aside in which store_sweep() can record an expiry on a full disk. */
bool store_make_reserve(const char *folder);

/* Records an expiry and deletes its segments. It blocks, and may run on any thread. */
bool store_sweep(const char *folder, const struct expiry *expiry, struct position last_segment,
                 struct error *error);

/* Deletes the segments that start before `horizon`. */
bool store_delete_segments(const char *folder, struct position horizon, struct error *error);

/* Where a segment's compacted form is written, and its refilled one. */
static inline struct path store_draft_path(const struct store *store)
{
    return path_format("%s/compacting", store->folder.text);
}

static inline struct path store_refill_path(const struct store *store)
{
    return path_format("%s/refilling", store->folder.text);
}

/* All but may_have_lost. */
void store_describe_past(const struct store *store, struct ring_past *past);
