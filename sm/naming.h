/* Gives each session a name that no other session of its channel has ever had, since SoupBinTCP customers
 * resume by name and number alone. The names are kept even for channels that are not stored. */
#pragma once

#include "common/control/messages.h"

/* Completes naming->session: its schema, day and name. A session that comes again keeps its name. */
bool naming_complete(const struct site *site, const struct channel_config *channel, struct naming *naming,
                     struct error *error);

/* Claims the names of the latest sessions again, in case only the segments have been restored. */
bool naming_restore(const struct site *site, const char *channel, const struct ring_past *past,
                    struct error *error);
