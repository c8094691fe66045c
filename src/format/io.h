/* Reads and writes that move every byte or fail. */
#pragma once

#include "src/core/error.h"

#include <stddef.h>
#include <stdint.h>

bool io_read(int descriptor, void *data, size_t bytes, uint64_t offset, struct error *error);
bool io_write(int descriptor, const void *data, size_t bytes, uint64_t offset, struct error *error);
