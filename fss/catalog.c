#include "fss/catalog.h"

#include <db.h>
#include <errno.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/config.h"

/* The version is in the name, so that another version starts empty and is rebuilt. */
#define DATABASE_FILE "catalog-1.db"

enum { CACHE_SIZE = 16 * 1024 * 1024, LOG_FILE_SIZE = 1024 * 1024, CHECKPOINT_KIB = 256 };

enum table {
    TABLE_SYNCED = 'a',   /* struct store_state */
    TABLE_SESSIONS = 'b', /* struct session */
    TABLE_SEGMENTS = 'c', /* struct index_entry, as are the next two */
    TABLE_NUMBERS = 'd',
    TABLE_TIMES = 'e',
};

struct catalog {
    DB_ENV *environment;
    DB *database;
    struct path folder;
};

/* One B-tree holds every table. The numbers are big-endian, so that bytes sort as they do. */
struct key {
    char channel[NAME_SIZE];
    uint8_t table;
    uint8_t session[8];
    uint8_t time_ns[8];
    uint8_t seq[8];
};

static struct key key_of(const char *channel, enum table table, struct position at, int64_t time_ns)
{
    struct key key = {.table = table};
    text_copy(key.channel, sizeof key.channel, channel);
    store_be64(key.session, at.session);
    store_be64(key.time_ns, table == TABLE_TIMES ? (uint64_t)time_ns : 0);
    store_be64(key.seq, at.seq);
    return key;
}

static DBT buffer_of(void *bytes, size_t size)
{
    return (DBT){.data = bytes, .size = (uint32_t)size, .ulen = (uint32_t)size, .flags = DB_DBT_USERMEM};
}

/* Returns whether the key was found. */
static bool check(const struct catalog *catalog, int result)
{
    if (result == 0 || result == DB_NOTFOUND) {
        return result == 0;
    }
    log_line("the catalogue in %s failed: %s", catalog->folder.text, db_strerror(result));
    if (result != ENOSPC) {
        folder_remove(catalog->folder.text);
    }
    _exit(EXIT_FAILED);
}

static void log_message(const DB_ENV *environment, const char *prefix, const char *message)
{
    (void)environment;
    (void)prefix;
    log_line("catalogue: %s", message);
}

static void close_handles(struct catalog *catalog)
{
    if (catalog->database != NULL) {
        catalog->database->close(catalog->database, 0);
    }
    catalog->environment->close(catalog->environment, 0);
}

/* The environment is private and takes no locks: one thread makes every change. A commit reaches the kernel,
 * so it survives a kill; whatever a power cut takes is entered again from the segments. */
static bool open_handles(struct catalog *catalog, struct error *error)
{
    if (!folder_create(catalog->folder.text, error)) {
        return false;
    }
    check(catalog, db_env_create(&catalog->environment, 0));
    DB_ENV *environment = catalog->environment;
    environment->set_errcall(environment, log_message);
    environment->set_cachesize(environment, 0, CACHE_SIZE, 1);
    environment->set_lg_max(environment, LOG_FILE_SIZE);
    environment->set_flags(environment, DB_TXN_WRITE_NOSYNC, 1);
    environment->log_set_config(environment, DB_LOG_AUTO_REMOVE, 1);
    catalog->database = NULL;
    int result = environment->open(environment, catalog->folder.text,
                                   DB_CREATE | DB_PRIVATE | DB_THREAD | DB_RECOVER | DB_INIT_MPOOL |
                                       DB_INIT_LOG | DB_INIT_TXN,
                                   FILE_MODE);
    if (result == 0) {
        check(catalog, db_create(&catalog->database, environment, 0));
        catalog->database->set_flags(catalog->database, DB_CHKSUM);
        result = catalog->database->open(catalog->database, NULL, DATABASE_FILE, NULL, DB_BTREE,
                                         DB_CREATE | DB_AUTO_COMMIT, FILE_MODE);
    }
    if (result != 0) {
        close_handles(catalog);
        return error_set(error, "cannot open the catalogue in %s: %s", catalog->folder.text,
                         db_strerror(result));
    }
    return true;
}

struct catalog *catalog_open(const char *folder, struct error *error)
{
    struct catalog *catalog = memory_zeroed(sizeof *catalog);
    catalog->folder = path_format("%s", folder);
    if (open_handles(catalog, error)) {
        return catalog;
    }
    log_line("%s; building a new one", error->text);
    folder_remove(folder);
    if (open_handles(catalog, error)) {
        return catalog;
    }
    free(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog)
{
    check(catalog, catalog->environment->txn_checkpoint(catalog->environment, 0, 0, 0));
    close_handles(catalog);
    free(catalog);
}

void catalog_checkpoint(struct catalog *catalog)
{
    check(catalog, catalog->environment->txn_checkpoint(catalog->environment, CHECKPOINT_KIB, 0, 0));
}

static void put(struct catalog *catalog, DB_TXN *change, struct key key, const void *value, size_t size)
{
    DBT key_buffer = buffer_of(&key, sizeof key);
    DBT value_buffer = buffer_of((void *)value, size);
    check(catalog, catalog->database->put(catalog->database, change, &key_buffer, &value_buffer, 0));
}

static bool get(struct catalog *catalog, struct key key, void *value, size_t size)
{
    DBT key_buffer = buffer_of(&key, sizeof key);
    DBT value_buffer = buffer_of(value, size);
    return check(catalog, catalog->database->get(catalog->database, NULL, &key_buffer, &value_buffer, 0));
}

static void put_state(struct catalog *catalog, DB_TXN *change, const char *channel,
                      const struct store_state *state, bool is_synced)
{
    if (state->session.ordinal != 0) {
        put(catalog, change, key_of(channel, TABLE_SESSIONS, (struct position){state->session.ordinal, 0}, 0),
            &state->session, sizeof state->session);
    }
    if (is_synced) {
        put(catalog, change, key_of(channel, TABLE_SYNCED, (struct position){0, 0}, 0), state, sizeof *state);
    }
}

void catalog_commit(struct catalog *catalog, const char *channel, struct progress *progress, bool is_synced)
{
    DB_TXN *change;
    check(catalog, catalog->environment->txn_begin(catalog->environment, NULL, &change, 0));
    for (size_t i = 0; i < progress->entry_count; i++) {
        const struct index_entry *entry = &progress->entries[i];
        for (enum table table = entry->starts_segment ? TABLE_SEGMENTS : TABLE_NUMBERS; table <= TABLE_TIMES;
             table++) {
            put(catalog, change, key_of(channel, table, entry->at, entry->time_ns), entry, sizeof *entry);
        }
    }
    progress->entry_count = 0;
    put_state(catalog, change, channel, &progress->state, is_synced);
    check(catalog, change->commit(change, 0));
}

bool catalog_synced_state(struct catalog *catalog, const char *channel, struct store_state *state)
{
    return get(catalog, key_of(channel, TABLE_SYNCED, (struct position){0, 0}, 0), state, sizeof *state);
}

bool catalog_session(struct catalog *catalog, const char *channel, uint64_t ordinal, struct session *session)
{
    return get(catalog, key_of(channel, TABLE_SESSIONS, (struct position){ordinal, 0}, 0), session,
               sizeof *session);
}

/* Moves the cursor, and leaves what it finds in `key` and `entry`. */
static bool move(struct catalog *catalog, DBC *cursor, uint32_t how, struct key *key,
                 struct index_entry *entry)
{
    DBT key_buffer = buffer_of(key, sizeof *key);
    DBT value_buffer = buffer_of(entry, sizeof *entry);
    /* A neighbour from another table has a longer value. */
    value_buffer.flags |= DB_DBT_PARTIAL;
    value_buffer.dlen = sizeof *entry;
    return check(catalog, cursor->get(cursor, &key_buffer, &value_buffer, how));
}

void catalog_rewind(struct catalog *catalog, const char *channel, const struct store_state *state)
{
    DB_TXN *change;
    DBC *cursor;
    check(catalog, catalog->environment->txn_begin(catalog->environment, NULL, &change, 0));
    check(catalog, catalog->database->cursor(catalog->database, change, &cursor, 0));
    int64_t time_ns = tail_is_in_session(&state->tail) ? state->tail.time_ns : 0;
    for (enum table table = TABLE_SEGMENTS; table <= TABLE_TIMES; table++) {
        const struct key first = key_of(channel, table, state->tail.next, time_ns);
        struct key key = first;
        struct index_entry ignored;
        for (uint32_t how = DB_SET_RANGE; move(catalog, cursor, how, &key, &ignored) &&
                                          memcmp(&key, &first, offsetof(struct key, session)) == 0;
             how = DB_NEXT) {
            check(catalog, cursor->del(cursor, 0));
        }
    }
    check(catalog, cursor->close(cursor));
    put_state(catalog, change, channel, state, true);
    check(catalog, change->commit(change, 0));
}

/* The first entry from `sought` on, or the last one before it, if that is of the same session. */
static bool find_entry(struct catalog *catalog, const struct key sought, bool before,
                       struct index_entry *entry)
{
    DBC *cursor;
    check(catalog, catalog->database->cursor(catalog->database, NULL, &cursor, 0));
    struct key key = sought;
    bool found = move(catalog, cursor, DB_SET_RANGE, &key, entry);
    if (before) {
        found = move(catalog, cursor, found ? DB_PREV : DB_LAST, &key, entry);
    }
    check(catalog, cursor->close(cursor));
    return found && memcmp(&key, &sought, offsetof(struct key, time_ns)) == 0;
}

bool catalog_entry_before(struct catalog *catalog, const char *channel, struct position at,
                          struct index_entry *entry)
{
    return find_entry(catalog, key_of(channel, TABLE_NUMBERS, (struct position){at.session, at.seq + 1}, 0),
                      true, entry);
}

bool catalog_entry_older(struct catalog *catalog, const char *channel, struct position at, int64_t time_ns,
                         struct index_entry *entry)
{
    return find_entry(catalog, key_of(channel, TABLE_TIMES, (struct position){at.session, 0}, time_ns), true,
                      entry);
}

bool catalog_segment_after(struct catalog *catalog, const char *channel, struct position at,
                           struct index_entry *entry)
{
    return find_entry(catalog, key_of(channel, TABLE_SEGMENTS, (struct position){at.session, at.seq + 1}, 0),
                      false, entry);
}
