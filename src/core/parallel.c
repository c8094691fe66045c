#include "src/core/parallel.h"

#include "src/core/memory.h"

#include <pthread.h>
#include <stdlib.h>

void run_on_threads(size_t threads, void *(*function)(void *), void *argument)
{
    pthread_t *helper = allocate(threads, sizeof *helper);
    size_t helpers = 0;
    while (helpers + 1 < threads && pthread_create(&helper[helpers], NULL, function, argument) == 0)
        helpers++;
    function(argument);
    for (size_t i = 0; i < helpers; i++)
        pthread_join(helper[i], NULL);
    free(helper);
}
