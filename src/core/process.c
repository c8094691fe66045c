#include "src/core/process.h"

static bool is_guest;

void process_become_guest(void)
{
    is_guest = true;
}

bool process_is_ours(void)
{
    return !is_guest;
}
