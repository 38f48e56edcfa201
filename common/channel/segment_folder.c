#include "common/channel/segment_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "common/base/memory.h"

bool segment_list(const char *folder, struct segment_list *list, struct error *error)
{
    *list = (struct segment_list){.count = 0};
    struct dirent **names;
    int count = scandir(folder, &names, NULL, alphasort);
    if (count < 0) {
        return errno == ENOENT || error_set(error, "cannot list %s: %m", folder);
    }
    list->starts = memory_resize(NULL, (size_t)count, sizeof *list->starts);
    for (int i = 0; i < count; i++) {
        list->count += segment_parse_name(names[i]->d_name, &list->starts[list->count]);
        free(names[i]);
    }
    free(names);
    return true;
}

int segment_open(const char *folder, struct position start, struct segment_facts *facts, struct error *error)
{
    struct path path = segment_path(folder, start);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !segment_examine(fd, facts)) {
        error_format(error, "cannot read %s: %m", path.text);
        file_close(&fd);
    } else if (facts->version > SEGMENT_VERSION) {
        error_format(error, "cannot read %s: its format is version %" PRIu64 ", from a later dfh", path.text,
                     facts->version);
        file_close(&fd);
        errno = ENOTSUP;
    }
    return fd;
}
