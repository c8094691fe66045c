#include "src/format/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int times_taken;

void formats_lock(void)
{
    if (times_taken++ == 0)
        pthread_mutex_lock(&lock);
}

void formats_unlock(void)
{
    if (--times_taken == 0)
        pthread_mutex_unlock(&lock);
}

int formats_let_go(void)
{
    const int times = times_taken;
    if (times > 0)
        pthread_mutex_unlock(&lock);
    times_taken = 0;
    return times;
}

void formats_take_back(int times)
{
    if (times > 0)
        pthread_mutex_lock(&lock);
    times_taken = times;
}
