#include "src/format/mapping.h"

#include "src/format/file.h"

void mappings_add(struct mappings *mappings, const struct mapping *mapping)
{
    mappings->mapping = array_with_room(mappings->mapping, mappings->count, sizeof *mapping);
    mappings->mapping[mappings->count++] = *mapping;
}

struct variable *mapping_open(const struct mapping *mapping, struct error *error)
{
    if (!mapping->found) {
        error_set(error, STATUS_FAILED,
                  "its virtual source file %s is missing; put it beside this file, or name its "
                  "folder in HDF5_VDS_PREFIX",
                  mapping->file);
        return NULL;
    }
    struct file *file = file_open(NULL, mapping->file, error);
    if (!file && !mapping->member)
        error_prefix(error, "its virtual source");
    if (!file)
        return NULL;
    struct variable *source = variable_open_shown(file, mapping->dataset, mapping->field, error);
    if (!source && file_link(file, mapping->dataset, NULL) == LINK_ABSENT)
        error_set(error, STATUS_FAILED, "it is missing from this file");
    file_close(file);
    if ((source && variable_check(source, error)) || FAIL_IN_SOURCE(error, mapping))
        return source;
    variable_close(source);
    return NULL;
}
