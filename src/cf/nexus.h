/* What NeXus says of a file's datasets: which is the one to look at, and where its detector
 * saturates. */
#pragma once

#include "src/format/format.h"

/* The path of the file's default signal, or null. Where a detector has written its frames as
 * data_000001 and so on, that is a pattern. The caller frees it. */
char *nexus_default_signal(struct file *file);

/* True if the path starts in an NXentry. */
bool nexus_has_entry(struct file *file, const char *path);

/* The `saturation_value` of the detector whose frames the dataset holds, or infinity. */
long double nexus_saturation(struct file *file, const char *path);
