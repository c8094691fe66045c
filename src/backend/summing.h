/* Exact totals of an array that lies in a back end's memory already. */
#pragma once

#include "src/backend/downloader.h"

#include <pthread.h>

/* What a device needs for that. It is made at first use, and serves one array at a time. */
struct summing {
    const struct backend *backend;
    pthread_mutex_t lock;
    struct buffer device;
    struct downloader downloader;
};

struct summing summing_begin(const struct backend *backend);
void summing_close(struct summing *summing);

/* These two add to `totals`, unless they fail. */
bool summing_on_device(struct summing *summing, enum dtype type, const void *data, uint64_t count,
                       struct totals *totals, struct error *error);
void summing_on_host(int threads, enum dtype type, const void *data, uint64_t count,
                     struct totals *totals);
