/* What an axis stands for, whatever it is called. */
#pragma once

#include <stdbool.h>

/* ROLE_Y and ROLE_X are those of a projection or a rotated pole. */
enum role { ROLE_NONE, ROLE_TIME, ROLE_VERTICAL, ROLE_LATITUDE, ROLE_LONGITUDE, ROLE_Y, ROLE_X };

/* A coordinate's name and attributes. Each may be null. */
struct role_evidence {
    const char *name, *units, *standard_name, *axis, *positive;
};

enum role role_of(const struct role_evidence *evidence);

/* The role that a name stands for by itself: "time", "lat", "longitude" and the like. */
enum role role_of_name(const char *name);

/* True if an axis of one role cannot be an axis of the other. */
bool roles_conflict(enum role a, enum role b);
