/* What NeXus says of a file's datasets: which is the one to look at, and where its detector
 * saturates. */
#ifndef CUDIST_NEXUS_H
#define CUDIST_NEXUS_H

#include "src/storage/h5.h"

/* The path of the file's default signal, or null. Where a detector has written its frames as
 * data_000001 and so on, that is a pattern. The caller frees it. */
char *nexus_default_signal(hid_t file);

/* The coordinate that an NXdata group gives an axis of its signal, or a negative identifier. The
 * edges of bins are none. The caller closes it. */
hid_t nexus_axis(hid_t dataset, int axis);

/* True if the path starts in an NXentry. */
bool nexus_has_entry(hid_t file, const char *path);

/* The `saturation_value` of the detector whose frames the dataset holds, or infinity. */
long double nexus_saturation(hid_t file, const char *path);

#endif
