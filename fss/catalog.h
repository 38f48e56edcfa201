/* The catalogue of sessions, and the indexes by number and by time. Berkeley DB stays behind this.
 *
 * The segments are the truth, and all that is here can be rebuilt from them. So a failure after opening ends
 * the process, having thrown a damaged catalogue away, and no caller need handle one. Loop thread only. */
#pragma once

#include "fss/progress.h"

/* Starts afresh if what is in `folder` cannot be opened: on a full disk, in memory. */
struct catalog *catalog_open(const char *folder, struct error *error);
void catalog_close(struct catalog *catalog);

/* Bounds the log. May run on another thread. */
void catalog_checkpoint(struct catalog *catalog);

/* Enters the entries and the session, and empties the entries. With `is_synced`, recovery may start at this
 * state. */
void catalog_commit(struct catalog *catalog, const char *channel, struct progress *progress, bool is_synced);

/* The last state that was committed as synced. */
bool catalog_synced_state(struct catalog *catalog, const char *channel, struct store_state *state);

/* Forgets the entries that lie past `state`. Sessions stay, as spare copies, until they are entered again. */
void catalog_rewind(struct catalog *catalog, const char *channel, const struct store_state *state);

/* Forgets a bounded part of what lies before `horizon`. True once that is all of it. */
bool catalog_forget(struct catalog *catalog, const char *channel, struct position horizon);

bool catalog_session(struct catalog *catalog, const char *channel, uint64_t ordinal, struct session *session);

/* The first entry of the first segment that starts at `at` or later, in whatever session. */
bool catalog_segment_from(struct catalog *catalog, const char *channel, struct position at,
                          struct index_entry *entry);

/* Each of these looks only in the session of `at`. */
bool catalog_entry_before(struct catalog *catalog, const char *channel, struct position at,
                          struct index_entry *entry); /* or at it */
bool catalog_entry_older(struct catalog *catalog, const char *channel, struct position at, int64_t time_ns,
                         struct index_entry *entry);
bool catalog_segment_after(struct catalog *catalog, const char *channel, struct position at,
                           struct index_entry *entry);
