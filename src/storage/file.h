/* Opening a file to read, whatever its format. */
#ifndef CUDIST_FILE_H
#define CUDIST_FILE_H

#include "src/storage/h5.h"

/* A failure says what the file is instead, and what to do. `wanted` is null, or the path of the one
 * variable that is needed, beside its coordinates. */
bool file_open(const char *path, const char *wanted, hid_t *file, struct error *error);

/* Opens an object by the name that netCDF shows, and follows links with the list `access`. */
hid_t file_open_object(hid_t file, const char *path, hid_t access);

#endif
