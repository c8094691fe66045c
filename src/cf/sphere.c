#include "src/cf/sphere.h"

#include "kernels/common/trigonometry.h"

static double radians(double degrees)
{
    return fmod(degrees, 360) * (M_PI / 180);
}

double sphere_sine(double degrees)
{
    return isfinite(degrees) ? real_sin(radians(degrees), angle_of(radians(degrees))) : NAN;
}

static double cosine(double degrees)
{
    return isfinite(degrees) ? real_cos(angle_of(radians(degrees))) : NAN;
}

struct direction sphere_direction(double latitude, double longitude)
{
    const double across = cosine(latitude);
    return (struct direction){across * cosine(longitude), across * sphere_sine(longitude),
                              sphere_sine(latitude)};
}

static struct direction difference(struct direction a, struct direction b)
{
    return (struct direction){a.x - b.x, a.y - b.y, a.z - b.z};
}

static double dot(struct direction a, struct direction b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

double sphere_chord(struct direction a, struct direction b)
{
    return sqrt(dot(difference(a, b), difference(a, b)));
}

double sphere_metres(double chord)
{
    return 2 * EARTH_RADIUS * real_atan2(chord, sqrt(fmax(4 - chord * chord, 0)));
}

double sphere_foot(double latitude, double beside)
{
    const struct direction point = sphere_direction(latitude, beside);
    return beside == 0 ? latitude : real_atan2(point.z, point.x) * (180 / M_PI);
}

struct direction sphere_mirror(struct direction point, struct direction centre)
{
    const double twice = 2 * dot(point, centre);
    return difference((struct direction){twice * centre.x, twice * centre.y, twice * centre.z},
                      point);
}

struct direction sphere_middle(const struct direction *point, size_t count)
{
    struct direction sum = {0, 0, 0};
    for (size_t i = 0; i < count; i++)
        sum = (struct direction){sum.x + point[i].x, sum.y + point[i].y, sum.z + point[i].z};
    const double length = sqrt(dot(sum, sum));
    return (struct direction){sum.x / length, sum.y / length, sum.z / length};
}

/* The signed triangles from the first corner, each by the formula of Van Oosterom and Strackee. The
 * triple product is taken of the sides, so that a small cell keeps its digits. */
double sphere_polygon_area(const struct direction *corner, size_t corners)
{
    double area = 0;
    for (size_t i = 2; i < corners; i++) {
        const struct direction a = *corner, b = corner[i - 1], c = corner[i], u = difference(b, a),
                               v = difference(c, a),
                               normal = {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z,
                                         u.x * v.y - u.y * v.x};
        area += 2 * real_atan2(dot(a, normal), 1 + dot(a, b) + dot(b, c) + dot(c, a));
    }
    return fabs(area) * EARTH_RADIUS * EARTH_RADIUS;
}

/* A longitude means nothing at a pole. */
bool sphere_is_same_place(double latitude, double longitude, double other_latitude,
                          double other_longitude)
{
    const double degrees = 1e-3, east = fabs(remainder(longitude - other_longitude, 360));
    return !(fabs(latitude - other_latitude) > degrees ||
             (east > degrees && east * sphere_sine(90 - fabs(latitude)) > degrees));
}
