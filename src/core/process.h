/* Whose process this is. As a guest in that of another program, cudist changes none of its settings
 * and those of its libraries, and leaves signals to it. */
#pragma once

#include <stdbool.h>

/* Before anything else is called. */
void process_become_guest(void);

bool process_is_ours(void);
