#include "sm/naming.h"

#include <stdio.h>
#include <unistd.h>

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

/* Each name has a file that holds the identity that owns it. A source may choose any bytes for a name, so the
 * file is called by their hash. */
static struct path claim_path(const char *folder, const struct session *session)
{
    return path_format("%s/%s", folder,
                       identity_print(identity_of(session->name, strlen(session->name))).text);
}

static bool write_claim(const char *path, const struct session *session, struct error *error)
{
    return file_replace(path, &session->identity, sizeof session->identity, error);
}

static bool claim_name(const char *folder, const char *wanted, struct session *session, struct error *error)
{
    for (unsigned attempt = 1; attempt <= MOST_NAMESAKES; attempt++) {
        memset(session->name, 0, sizeof session->name);
        vary_name(wanted, attempt, session->name);
        struct path path = claim_path(folder, session);
        if (identity_is_in_file(session->identity, path.text)) {
            return true;
        }
        if (access(path.text, F_OK) != 0) {
            return write_claim(path.text, session, error);
        }
    }
    return error_set(error, "%d sessions are called %s already", MOST_NAMESAKES, wanted);
}

bool naming_restore(const struct site *site, const char *channel, const struct ring_past *past,
                    struct error *error)
{
    struct path folder = layout_session_names(site, channel);
    for (size_t i = 0; i < RING_SESSIONS; i++) {
        const struct session *session = &past->sessions[i];
        struct path path = claim_path(folder.text, session);
        if (session->ordinal != 0 && access(path.text, F_OK) != 0 &&
            !(folder_create(folder.text, error) && write_claim(path.text, session, error))) {
            return false;
        }
    }
    return true;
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
    struct path folder = layout_session_names(site, channel->name);
    return calendar_day(date, zone, &session->day, error) && folder_create(folder.text, error) &&
           claim_name(folder.text, wanted, session, error);
}
