/* Memory for data. */
#pragma once

#include "src/core/error.h"

#include <stddef.h>

/* Whole zeroed pages, which take no memory until they are touched. Zero bytes give an
 * empty buffer, and closing an empty or zeroed buffer does nothing. */
struct buffer {
    void *data;
    size_t bytes;
};

bool buffer_open(struct buffer *buffer, size_t bytes, struct error *error);
void buffer_close(struct buffer *buffer);
