#include "common/base/identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <xxhash.h>

#include "common/base/files.h"

struct identity identity_random(void)
{
    struct identity identity;
    ssize_t got = getrandom(&identity, sizeof identity, 0);
    REQUIRE(got == sizeof identity);
    return identity;
}

struct identity identity_of(const void *bytes, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (struct identity){.high = hash.high64, .low = hash.low64};
}

struct identity identity_of_this_boot(void)
{
    char text[36];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t got = file_read_at(fd, text, sizeof text, 0);
    REQUIRE(got == sizeof text);
    file_close(&fd);
    return identity_of(text, sizeof text);
}

struct identity_text identity_print(struct identity identity)
{
    struct identity_text printed;
    snprintf(printed.text, sizeof printed.text, "%016" PRIx64 "%016" PRIx64, identity.high, identity.low);
    return printed;
}

bool identity_is_in_file(struct identity identity, const char *path)
{
    struct identity found;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_there =
        file_read_at(fd, &found, sizeof found, 0) == sizeof found && identity_equal(found, identity);
    file_close(&fd);
    return is_there;
}
