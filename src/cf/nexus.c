#include "src/cf/nexus.h"

#include "src/cf/decoding.h"
#include "src/format/attribute.h"
#include "src/format/file.h"

#include <fnmatch.h>
#include <stdlib.h>

#define NUMBERED_FRAMES "data_[0-9]*"

/* The root may be "". */
static struct variable *open_at(struct file *file, const char *path)
{
    return variable_open(file, *path ? path : "/", NULL, NULL);
}

/* Null if the object or the attribute is absent. The caller frees it. */
static char *text_at(struct file *file, const char *path, const char *name)
{
    struct variable *variable = open_at(file, path);
    char *text = text_copy(attribute_text(variable, name));
    variable_close(variable);
    return text;
}

static struct text_list names_in(struct file *file, const char *path)
{
    struct text_list names = {0};
    struct variable *group = open_at(file, path);
    variable_list(group, &names, NULL);
    variable_close(group);
    return names;
}

static bool is_of_class(struct file *file, const char *path, const char *class)
{
    char *own = text_at(file, path, "NX_class");
    const bool is = texts_equal(own, class);
    free(own);
    return is;
}

/* Adds the paths of a group's members of one class. */
static void add_members(struct file *file, const char *group, const char *class,
                        struct text_list *paths)
{
    struct text_list names = names_in(file, group);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_within(group, names.text[i]);
        if (is_of_class(file, path, class))
            text_list_add(paths, "%s", path);
        free(path);
    }
    text_list_free(&names);
}

/* The member that the group calls its default, or else its only one of that class. Takes over the
 * group's path. */
static char *default_member(struct file *file, char *group, const char *class)
{
    char *name = group ? text_at(file, group, "default") : NULL, *path = NULL;
    struct text_list members = {0};
    if (group && !name)
        add_members(file, group, class, &members);
    if (name)
        path = path_within(group, name);
    else if (members.count == 1)
        path = text_copy(*members.text);
    text_list_free(&members);
    free(name);
    free(group);
    return path;
}

/* Older files mark the dataset itself, with signal = 1. */
static bool is_marked_as_signal(struct file *file, const char *path)
{
    struct attribute_numbers mark;
    struct variable *variable = open_at(file, path);
    const bool is =
        attribute_numbers(variable, "signal", &mark) && mark.count == 1 && *mark.value == 1;
    variable_close(variable);
    return is;
}

/* Of an NXdata group; or null. The caller frees it. */
static char *signal_of(struct file *file, const char *group)
{
    char *name = text_at(file, group, "signal"), *signal = NULL;
    struct text_list names = names_in(file, group);
    bool has_numbered = false;
    for (size_t i = 0; i < names.count && !signal; i++) {
        char *path = path_within(group, names.text[i]);
        has_numbered |= fnmatch(NUMBERED_FRAMES, names.text[i], 0) == 0;
        if (name ? strcmp(name, names.text[i]) == 0 : is_marked_as_signal(file, path))
            signal = text_copy(path);
        free(path);
    }
    text_list_free(&names);
    /* Some detectors mark each numbered dataset as the signal. It is then all of them. */
    if (signal && fnmatch(NUMBERED_FRAMES, basename(signal), 0) == 0) {
        free(signal);
        signal = NULL;
    }
    free(name);
    return signal || !has_numbered ? signal : path_within(group, NUMBERED_FRAMES);
}

char *nexus_default_signal(struct file *file)
{
    enum { MOST_LEVELS = 8 };
    char *path = default_member(file, text_copy(""), "NXentry");
    for (int level = 0; path && level < MOST_LEVELS && !is_of_class(file, path, "NXdata"); level++)
        path = default_member(file, path, "NXdata");
    char *signal = path && is_of_class(file, path, "NXdata") ? signal_of(file, path) : NULL;
    free(path);
    return signal;
}

static char *entry_of(const char *path)
{
    return text_format("%.*s", 1 + (int)strcspn(path + 1, "/"), path);
}

bool nexus_has_entry(struct file *file, const char *path)
{
    char *entry = entry_of(path);
    const bool has = strcmp(entry, path) != 0 && is_of_class(file, entry, "NXentry");
    free(entry);
    return has;
}

/* A detector's frames are its own `data`, under any path. Failing that, they are the signal of the
 * NXdata group that has its name, or of any such group if it is the only detector. */
static bool are_frames_of(struct file *file, const char *path, const char *detector, bool is_only)
{
    char *own_path = path_within(detector, "data"),
         *group = text_format("%.*s", (int)(basename(path) - 1 - path), path),
         *signal = is_of_class(file, group, "NXdata") ? signal_of(file, group) : NULL;
    struct variable *own = open_at(file, own_path), *frames = open_at(file, path);
    const bool is_numbered = fnmatch(NUMBERED_FRAMES, basename(path), 0) == 0,
               is_signal = signal && (is_numbered || strcmp(signal, path) == 0);
    const bool are =
        variables_are_one(own, frames) || (is_numbered && strcmp(group, detector) == 0) ||
        (is_signal && (strcmp(basename(group), basename(detector)) == 0 ||
                       (is_only && frames && frames->layout.shape.ndim > 1 &&
                        (is_numbered || file_link(file, own_path, NULL) == LINK_ABSENT))));
    variable_close(frames);
    variable_close(own);
    free(signal);
    free(group);
    free(own_path);
    return are;
}

/* Some writers leave 0 or -1 where they do not know it. */
static long double saturation_of(struct file *file, const char *detector)
{
    char *path = path_within(detector, "saturation_value");
    struct variable *variable = open_at(file, path);
    struct error ignored;
    long double value;
    const bool ok = variable && box_count(&variable->layout.shape) == 1 &&
                    decode_numbers(variable, &variable->layout.shape, &value, &ignored);
    variable_close(variable);
    free(path);
    return ok && value > 0 ? value : INFINITY;
}

long double nexus_saturation(struct file *file, const char *path)
{
    struct text_list instruments = {0}, detectors = {0};
    char *entry = entry_of(path);
    long double value = INFINITY;
    if (nexus_has_entry(file, path)) {
        add_members(file, entry, "NXinstrument", &instruments);
        add_members(file, entry, "NXdetector", &detectors);
    }
    for (size_t i = 0; i < instruments.count; i++)
        add_members(file, instruments.text[i], "NXdetector", &detectors);
    for (size_t i = 0; i < detectors.count && isinf(value); i++)
        if (are_frames_of(file, path, detectors.text[i], detectors.count == 1))
            value = saturation_of(file, detectors.text[i]);
    text_list_free(&detectors);
    text_list_free(&instruments);
    free(entry);
    return value;
}
