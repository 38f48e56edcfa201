#include "common/schema/field.h"

const struct field *field_find(const struct message_type *type, const char *name)
{
    for (const struct field *field = type->fields; field->name != NULL; field++) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}
