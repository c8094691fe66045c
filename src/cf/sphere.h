/* Distances and areas on the Earth, taken as a sphere of the radius that CDO uses. They have the
 * same bits on every machine. Angles are in degrees. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define EARTH_RADIUS 6371000.0

struct direction {
    double x, y, z;
};

double sphere_sine(double degrees);
struct direction sphere_direction(double latitude, double longitude);

/* The straight distance on a sphere of radius 1, and what that is along the Earth in metres. */
double sphere_chord(struct direction a, struct direction b);
double sphere_metres(double chord);

/* The latitude at which a meridian comes nearest to a point that lies so many degrees beside it. */
double sphere_foot(double latitude, double beside);

/* The point that lies as far beyond `centre` as `point` lies before it. */
struct direction sphere_mirror(struct direction point, struct direction centre);
struct direction sphere_middle(const struct direction *point, size_t count);

/* In square metres, of a polygon whose sides are great circles. A corner may be repeated. */
double sphere_polygon_area(const struct direction *corner, size_t corners);

/* True within some 100 m: more than float32 or a printed grid description loses. A point that is no
 * number is anywhere. */
bool sphere_is_same_place(double latitude, double longitude, double other_latitude,
                          double other_longitude);
