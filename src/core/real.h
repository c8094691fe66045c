/* Real numbers as text. */
#pragma once

#include "src/core/text.h"

/* The shortest text that reads back to the same bits, laid out as Python's repr does it. */
struct phrase text_real(double value);
