#include "common/libdfh/failure.h"

#include "dfh.h"

static _Thread_local struct error failure;

struct error *last_failure(void)
{
    return &failure;
}

const char *dfh_error(void)
{
    return failure.text;
}
