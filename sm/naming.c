#include "sm/naming.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/config/layout.h"

enum { NUMBERED_FROM = 2, MOST_NAMESAKES = 1000000 };

/* "20191230", "20191230-2", and from the tenth on "191230-10": a long name loses its start. */
static void vary_name(const char *wanted, unsigned attempt, char name[static SESSION_NAME_LENGTH + 1])
{
    char suffix[16] = "";
    if (attempt >= NUMBERED_FROM) {
        snprintf(suffix, sizeof suffix, "-%u", attempt);
    }
    size_t room = SESSION_NAME_LENGTH - strlen(suffix);
    size_t length = strlen(wanted);
    size_t dropped = length > room ? length - room : 0;
    const char *kept = wanted + dropped + (dropped == 1); /* a date loses its whole century */
    snprintf(name, SESSION_NAME_LENGTH + 1, "%s%s", kept + strspn(kept, " "), suffix);
}

/* A claim is an empty file, so that a full disk keeps no session from starting. It is called by the hash of
 * the name, in which a source may put any bytes, and by the identity that owns that name. */
struct claims {
    struct path folder;
    struct dirent **files; /* in order */
    size_t count;
};

enum { NAME_HASH_LENGTH = sizeof(struct identity_text) - 1 };

static struct path claim_of(const struct session *session)
{
    return path_format("%s-%s", identity_print(identity_of(session->name, strlen(session->name))).text,
                       identity_print(session->identity).text);
}

static bool claims_open(struct claims *claims, const struct site *site, const char *channel,
                        struct error *error)
{
    claims->folder = layout_session_names(site, channel);
    if (!folder_create(claims->folder.text, error)) {
        return false;
    }
    int count = scandir(claims->folder.text, &claims->files, NULL, alphasort);
    claims->count = count > 0 ? (size_t)count : 0;
    return count >= 0 || error_set(error, "cannot list %s: %m", claims->folder.text);
}

static void claims_close(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++) {
        free(claims->files[i]);
    }
    free(claims->files);
}

static int compare_name_hashes(const void *claim, const void *file)
{
    return strncmp(claim, (*(const struct dirent *const *)file)->d_name, NAME_HASH_LENGTH);
}

/* The claim to the same name, whoever owns it, or NULL. */
static const char *find_claim(const struct claims *claims, const char *claim)
{
    struct dirent **file = bsearch(claim, claims->files, claims->count, sizeof(void *), compare_name_hashes);
    return file != NULL ? (*file)->d_name : NULL;
}

static bool write_claim(const struct claims *claims, const char *claim, struct error *error)
{
    struct path path = path_format("%s/%s", claims->folder.text, claim);
    int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
    bool written = fd >= 0 || error_set(error, "cannot create %s: %m", path.text);
    file_close(&fd);
    return written && folder_sync(claims->folder.text, error);
}

static bool claim_name(const struct claims *claims, const char *wanted, struct session *session,
                       struct error *error)
{
    for (unsigned attempt = 1; attempt <= MOST_NAMESAKES; attempt++) {
        memset(session->name, 0, sizeof session->name);
        vary_name(wanted, attempt, session->name);
        struct path claim = claim_of(session);
        const char *found = find_claim(claims, claim.text);
        if (found == NULL || strcmp(found, claim.text) == 0) {
            return write_claim(claims, claim.text, error);
        }
    }
    return error_set(error, "%d sessions are called %s already", MOST_NAMESAKES, wanted);
}

bool naming_restore(const struct site *site, const char *channel, const struct ring_past *past,
                    struct error *error)
{
    struct claims claims;
    if (!claims_open(&claims, site, channel, error)) {
        return false;
    }
    bool restored = true;
    for (size_t i = 0; restored && i < RING_SESSIONS; i++) {
        struct path claim = claim_of(&past->sessions[i]);
        restored = past->sessions[i].ordinal == 0 || find_claim(&claims, claim.text) != NULL ||
                   write_claim(&claims, claim.text, error);
    }
    claims_close(&claims);
    return restored;
}

bool naming_complete(const struct site *site, const struct channel_config *channel, struct naming *naming,
                     struct error *error)
{
    struct session *session = &naming->session;
    const char *zone = channel->schema->zone;
    uint32_t date = session->day.date;
    if (naming->is_live) {
        date = channel->date != 0 ? channel->date : calendar_date_at(clock_wall_ns(), zone);
    }
    text_copy(session->schema, sizeof session->schema, channel->schema->name);
    /* The same bytes on another day, or read by another schema, are other messages. */
    struct path whole =
        path_format("%s %u %s", identity_print(session->identity).text, date, session->schema);
    session->identity = identity_of(whole.text, strlen(whole.text));

    char wanted[SESSION_NAME_LENGTH + 1];
    if (session->name[0] != '\0') {
        snprintf(wanted, sizeof wanted, "%.*s", SESSION_NAME_LENGTH, session->name);
    } else if (date != 0) {
        snprintf(wanted, sizeof wanted, "%u", date);
    } else {
        text_copy(wanted, sizeof wanted, identity_print(session->identity).text);
    }
    struct claims claims;
    if (!calendar_day(date, zone, &session->day, error) ||
        !claims_open(&claims, site, channel->name, error)) {
        return false;
    }
    bool claimed = claim_name(&claims, wanted, session, error);
    claims_close(&claims);
    return claimed;
}
