/* The parsers of the settings table. Each checks reading->text, stores its meaning in the section's struct,
 * and sets reading->normal where that meaning has several spellings. */
#pragma once

#include "common/config/settings.h"

#define SOURCE_FORMS "file:PATH, soup://HOST:PORT or app"

/* These store into the row's `field`, which has the type shown. */
bool value_quantity(struct reading *reading);      /* uint64_t or int64_t */
bool value_power_of_two(struct reading *reading);  /* uint64_t, rounded up */
bool value_factor(struct reading *reading);        /* double */
bool value_switch(struct reading *reading);        /* bool */
bool value_choice(struct reading *reading);        /* an enum in the order of `choices` */
bool value_date(struct reading *reading);          /* uint32_t */
bool value_path(struct reading *reading);          /* const char * */
bool value_user(struct reading *reading);          /* const char * */
bool value_password_hash(struct reading *reading); /* const char * */
bool value_listen(struct reading *reading);        /* struct address */

/* For a key with one possible value, which needs no field. The row's help explains a refusal. */
bool value_sole_choice(struct reading *reading);

/* For the folders that site_read() has already put in their fields. */
bool value_site_folder(struct reading *reading);

bool value_schema(struct reading *reading);
bool value_source(struct reading *reading);
bool value_sync(struct reading *reading);
bool value_channel(struct reading *reading);
