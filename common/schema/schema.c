#include "common/schema/schema.h"

#include "common/base/memory.h"
#include "common/schema/iex.h"
#include "common/schema/itch50.h"

static const struct schema bytes_schema = {.name = "bytes", .zone = "UTC"};

static const struct schema *const schemas[] = {&bytes_schema, &itch50_schema, &iex_schema};

const struct schema *schema_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        if (strcmp(schemas[i]->name, name) == 0) {
            return schemas[i];
        }
    }
    return NULL;
}

const char *schema_names(void)
{
    return "bytes, itch50, iex";
}
