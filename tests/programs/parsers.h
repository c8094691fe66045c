#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool parsers_accept(const uint8_t *data, size_t size);
