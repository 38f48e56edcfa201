#include "fss/catalog.h"

#include <db.h>
#include <errno.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "fss/disk.h"

/* The version is in the name, so that another version starts empty and is rebuilt. */
#define DATABASE_FILE "catalog-1.db"

enum { CACHE_SIZE = 16 * 1024 * 1024, LOG_FILE_SIZE = 256 * 1024, CHECKPOINT_KIB = 256 };
enum { LOG_BUFFER_SIZE = 64 * 1024, LEAST_ROOM = 64 * 1024, FORGOTTEN_AT_ONCE = 2048 };

/* Enough for the index of some hundred gigabytes; more spills to a temporary file. */
enum { CACHE_SIZE_IN_MEMORY = 256 * 1024 * 1024 };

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
    bool is_in_memory; /* then it has no files and no transactions */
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

static bool has_room(const struct catalog *catalog)
{
    return disk_measure(catalog->folder.text).available >= LEAST_ROOM;
}

static DB_TXN *begin(struct catalog *catalog)
{
    DB_TXN *change = NULL;
    if (!catalog->is_in_memory) {
        check(catalog, catalog->environment->txn_begin(catalog->environment, NULL, &change, 0));
    }
    return change;
}

/* On a full disk the change waits in the log's buffer. */
static void commit(struct catalog *catalog, DB_TXN *change)
{
    if (change != NULL) {
        check(catalog, change->commit(change, has_room(catalog) ? 0 : DB_TXN_NOSYNC));
    }
}

static void checkpoint(struct catalog *catalog, uint32_t least_kib)
{
    if (!catalog->is_in_memory && has_room(catalog)) {
        int result = catalog->environment->txn_checkpoint(catalog->environment, least_kib, 0, 0);
        check(catalog, result == ENOSPC ? 0 : result);
    }
}

static void close_handles(struct catalog *catalog)
{
    if (catalog->database != NULL) {
        catalog->database->close(catalog->database, 0);
    }
    catalog->environment->close(catalog->environment, 0);
}

/* Berkeley DB leaks its log buffer when this fails, which the leak checker is told to overlook. */
static int open_environment(const struct catalog *catalog)
{
    uint32_t logging = catalog->is_in_memory ? 0 : DB_RECOVER | DB_INIT_LOG | DB_INIT_TXN;
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable();
#endif
    int result =
        catalog->environment->open(catalog->environment, catalog->folder.text,
                                   DB_CREATE | DB_PRIVATE | DB_THREAD | DB_INIT_MPOOL | logging, FILE_MODE);
#ifdef __SANITIZE_ADDRESS__
    __lsan_enable();
#endif
    return result;
}

/* The environment is private and takes no locks: one thread makes every change. A commit reaches the kernel,
 * so it survives a kill; whatever a power cut takes is entered again from the segments. */
static bool open_handles(struct catalog *catalog, struct error *error)
{
    bool is_on_disk = !catalog->is_in_memory;
    if (is_on_disk && !folder_create(catalog->folder.text, error)) {
        return false;
    }
    check(catalog, db_env_create(&catalog->environment, 0));
    DB_ENV *environment = catalog->environment;
    environment->set_errcall(environment, log_message);
    environment->set_cachesize(environment, 0, is_on_disk ? CACHE_SIZE : CACHE_SIZE_IN_MEMORY, 1);
    environment->set_lg_max(environment, LOG_FILE_SIZE);
    environment->set_lg_bsize(environment, LOG_BUFFER_SIZE);
    environment->set_flags(environment, DB_TXN_WRITE_NOSYNC, 1);
    environment->log_set_config(environment, DB_LOG_AUTO_REMOVE, 1);
    catalog->database = NULL;
    int result = open_environment(catalog);
    if (result == 0) {
        check(catalog, db_create(&catalog->database, environment, 0));
        catalog->database->set_flags(catalog->database, DB_CHKSUM);
        result = catalog->database->open(catalog->database, NULL, is_on_disk ? DATABASE_FILE : NULL, NULL,
                                         DB_BTREE, DB_CREATE | (is_on_disk ? DB_AUTO_COMMIT : 0), FILE_MODE);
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
    /* What is on a full disk is left, to be brought up to date at a later start. */
    catalog->is_in_memory = !has_room(catalog);
    log_line("%s; building a new one%s", error->text, catalog->is_in_memory ? " in memory" : "");
    if (!catalog->is_in_memory) {
        folder_remove(folder);
    }
    if (open_handles(catalog, error)) {
        return catalog;
    }
    free(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog)
{
    checkpoint(catalog, 0);
    close_handles(catalog);
    free(catalog);
}

void catalog_checkpoint(struct catalog *catalog)
{
    checkpoint(catalog, CHECKPOINT_KIB);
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
    DB_TXN *change = begin(catalog);
    for (size_t i = 0; i < progress->entry_count; i++) {
        const struct index_entry *entry = &progress->entries[i];
        for (enum table table = entry->starts_segment ? TABLE_SEGMENTS : TABLE_NUMBERS; table <= TABLE_TIMES;
             table++) {
            put(catalog, change, key_of(channel, table, entry->at, entry->time_ns), entry, sizeof *entry);
        }
    }
    progress->entry_count = 0;
    put_state(catalog, change, channel, &progress->state, is_synced);
    commit(catalog, change);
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

static bool is_in_table_of(const struct key *key, const struct key *other)
{
    return memcmp(key, other, offsetof(struct key, session)) == 0;
}

/* Deletes up to `most` entries of one table from `first` on, as long as they lie before `end`. Returns how
 * many. */
static size_t delete_entries(struct catalog *catalog, DB_TXN *change, const struct key first,
                             struct position end, size_t most)
{
    DBC *cursor;
    check(catalog, catalog->database->cursor(catalog->database, change, &cursor, 0));
    struct key key = first;
    struct index_entry ignored;
    size_t count = 0;
    while (count < most && move(catalog, cursor, count == 0 ? DB_SET_RANGE : DB_NEXT, &key, &ignored) &&
           is_in_table_of(&key, &first) &&
           position_is_before((struct position){load_be64(key.session), load_be64(key.seq)}, end)) {
        check(catalog, cursor->del(cursor, 0));
        count++;
    }
    check(catalog, cursor->close(cursor));
    return count;
}

void catalog_rewind(struct catalog *catalog, const char *channel, const struct store_state *state)
{
    DB_TXN *change = begin(catalog);
    int64_t time_ns = tail_is_in_session(&state->tail) ? state->tail.time_ns : 0;
    for (enum table table = TABLE_SEGMENTS; table <= TABLE_TIMES; table++) {
        delete_entries(catalog, change, key_of(channel, table, state->tail.next, time_ns),
                       (struct position){UINT64_MAX, 0}, SIZE_MAX);
    }
    put_state(catalog, change, channel, state, true);
    commit(catalog, change);
}

bool catalog_forget(struct catalog *catalog, const char *channel, struct position horizon)
{
    DB_TXN *change = begin(catalog);
    bool is_all = true;
    for (enum table table = TABLE_SESSIONS; table <= TABLE_TIMES; table++) {
        struct position end = {horizon.session, table == TABLE_SESSIONS ? 0 : horizon.seq};
        struct key first = key_of(channel, table, (struct position){0, 0}, 0);
        is_all &= delete_entries(catalog, change, first, end, FORGOTTEN_AT_ONCE) < FORGOTTEN_AT_ONCE;
    }
    commit(catalog, change);
    return is_all;
}

/* The first entry from `sought` on, or the last one before it, if that is of the same table. */
static bool find_in_table(struct catalog *catalog, const struct key sought, bool before,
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
    return found && is_in_table_of(&key, &sought);
}

static bool find_entry(struct catalog *catalog, const struct key sought, bool before,
                       struct index_entry *entry)
{
    return find_in_table(catalog, sought, before, entry) && entry->at.session == load_be64(sought.session);
}

bool catalog_segment_from(struct catalog *catalog, const char *channel, struct position at,
                          struct index_entry *entry)
{
    return find_in_table(catalog, key_of(channel, TABLE_SEGMENTS, at, 0), false, entry);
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
