#include "src/storage/nexus.h"

#include "src/storage/attribute.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NUMBERED_FRAMES "data_[0-9]*"

/* Null if the object or the attribute is absent. The caller frees it. */
static char *text_at(hid_t file, const char *path, const char *name)
{
    hid_t object = H5Oopen(file, *path ? path : "/", H5P_DEFAULT);
    char *text = object >= 0 ? attribute_text(object, name) : NULL;
    h5_close(object);
    return text;
}

static bool is_of_class(hid_t file, const char *path, const char *class)
{
    char *own = text_at(file, path, "NX_class");
    const bool is = texts_equal(own, class);
    free(own);
    return is;
}

/* Adds the paths of a group's members of one class. The root is "". */
static void add_members(hid_t file, const char *group, const char *class, struct text_list *paths)
{
    struct text_list names = {0};
    h5_list_links(file, *group ? group : "/", &names);
    for (size_t i = 0; i < names.count; i++) {
        char *path = text_format("%s/%s", group, names.text[i]);
        if (is_of_class(file, path, class))
            text_list_add(paths, "%s", path);
        free(path);
    }
    text_list_free(&names);
}

/* The member that the group calls its default, or else its only one of that class. Takes over the
 * group's path. */
static char *default_member(hid_t file, char *group, const char *class)
{
    char *name = group ? text_at(file, group, "default") : NULL, *path = NULL;
    struct text_list members = {0};
    if (group && !name)
        add_members(file, group, class, &members);
    if (name)
        path = text_format("%s/%s", group, name);
    else if (members.count == 1)
        path = text_format("%s", *members.text);
    text_list_free(&members);
    free(name);
    free(group);
    return path;
}

/* Older files mark the dataset itself, with signal = 1. */
static bool is_marked_as_signal(hid_t file, const char *path)
{
    struct attribute_numbers mark;
    hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    const bool is = object >= 0 && attribute_numbers(object, "signal", &mark) && mark.count == 1 &&
                    *mark.value == 1;
    h5_close(object);
    return is;
}

/* Of an NXdata group; or null. The caller frees it. */
static char *signal_of(hid_t file, const char *group)
{
    char *name = text_at(file, group, "signal"), *signal = NULL;
    struct text_list names = {0};
    bool has_numbered = false;
    h5_list_links(file, group, &names);
    for (size_t i = 0; i < names.count && !signal; i++) {
        char *path = text_format("%s/%s", group, names.text[i]);
        has_numbered |= fnmatch(NUMBERED_FRAMES, names.text[i], 0) == 0;
        if (name ? strcmp(name, names.text[i]) == 0 : is_marked_as_signal(file, path))
            signal = text_format("%s", path);
        free(path);
    }
    text_list_free(&names);
    /* Some detectors mark each numbered dataset as the signal. It is then all of them. */
    if (signal && fnmatch(NUMBERED_FRAMES, basename(signal), 0) == 0) {
        free(signal);
        signal = NULL;
    }
    free(name);
    return signal || !has_numbered ? signal : text_format("%s/" NUMBERED_FRAMES, group);
}

char *nexus_default_signal(hid_t file)
{
    enum { MOST_LEVELS = 8 };
    char *path = default_member(file, text_format("%s", ""), "NXentry");
    for (int level = 0; path && level < MOST_LEVELS && !is_of_class(file, path, "NXdata"); level++)
        path = default_member(file, path, "NXdata");
    char *signal = path && is_of_class(file, path, "NXdata") ? signal_of(file, path) : NULL;
    free(path);
    return signal;
}

static struct box shape_of(hid_t dataset)
{
    hid_t space = H5Dget_space(dataset);
    const struct box shape = h5_shape(space);
    h5_close(space);
    return shape;
}

/* Older files list the axes on the signal, with colons or commas between. */
hid_t nexus_axis(hid_t dataset, int axis)
{
    char *path = h5_name(H5Iget_name, dataset), *name = strrchr(path, '/');
    if (name)
        *name++ = '\0';
    char *signal = name ? text_at(dataset, path, "signal") : NULL,
         *list = texts_equal(signal, name) ? text_at(dataset, path, "axes") : NULL;
    if (name && !list && H5Aexists(dataset, "signal") > 0)
        list = attribute_text(dataset, "axes");
    char *rest = list, *word = NULL;
    for (int d = 0; d <= axis; d++) {
        rest += rest ? strspn(rest, " :,") : 0;
        word = strsep(&rest, " :,");
    }
    char *whole = word ? text_format("%s/%s", path, word) : NULL;
    hid_t coordinate = whole ? H5Dopen2(dataset, whole, H5P_DEFAULT) : H5I_INVALID_HID;
    if (coordinate >= 0 && (shape_of(coordinate).ndim != 1 ||
                            *shape_of(coordinate).size != shape_of(dataset).size[axis])) {
        h5_close(coordinate);
        coordinate = H5I_INVALID_HID;
    }
    free(whole);
    free(list);
    free(signal);
    free(path);
    return coordinate;
}

static char *entry_of(const char *path)
{
    return text_format("%.*s", 1 + (int)strcspn(path + 1, "/"), path);
}

bool nexus_has_entry(hid_t file, const char *path)
{
    char *entry = entry_of(path);
    const bool has = is_of_class(file, entry, "NXentry");
    free(entry);
    return has;
}

static bool are_one_object(hid_t file, const char *a, const char *b)
{
    hid_t object[2] = {H5Oopen(file, a, H5P_DEFAULT), H5Oopen(file, b, H5P_DEFAULT)};
    const bool are = object[0] >= 0 && object[1] >= 0 && h5_same_object(object[0], object[1]);
    h5_close(object[0]);
    h5_close(object[1]);
    return are;
}

static bool has_several_axes(hid_t file, const char *path)
{
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    const bool has = shape_of(dataset).ndim > 1;
    h5_close(dataset);
    return has;
}

/* A detector's frames are its own `data`, under any path. Failing that, they are the signal of the
 * NXdata group that has its name, or of any such group if it is the only detector. */
static bool are_frames_of(hid_t file, const char *path, const char *detector, bool is_only)
{
    char *own = text_format("%s/data", detector),
         *group = text_format("%.*s", (int)(basename(path) - 1 - path), path),
         *signal = is_of_class(file, group, "NXdata") ? signal_of(file, group) : NULL;
    const bool is_numbered = fnmatch(NUMBERED_FRAMES, basename(path), 0) == 0,
               is_signal = signal && (is_numbered || strcmp(signal, path) == 0);
    const bool are = are_one_object(file, own, path) ||
                     (is_numbered && strcmp(group, detector) == 0) ||
                     (is_signal && (strcmp(basename(group), basename(detector)) == 0 ||
                                    (is_only && has_several_axes(file, path) &&
                                     (is_numbered || H5Lexists(file, own, H5P_DEFAULT) <= 0))));
    free(signal);
    free(group);
    free(own);
    return are;
}

static long double saturation_of(hid_t file, const char *detector)
{
    char *path = text_format("%s/saturation_value", detector);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT), space = H5Dget_space(dataset);
    long double value;
    const bool ok =
        dataset >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
        H5Dread(dataset, H5T_NATIVE_LDOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value) >= 0;
    h5_close(space);
    h5_close(dataset);
    free(path);
    /* Some writers leave 0 or -1 where they do not know it. */
    return ok && value > 0 ? value : INFINITY;
}

long double nexus_saturation(hid_t file, const char *path)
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
