#include "src/format/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
void formats_lock(void)
{
    pthread_mutex_lock(&lock);
}

void formats_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
