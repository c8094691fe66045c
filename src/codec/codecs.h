/* The compression filters that cudist applies and undoes itself, on any thread. */
#pragma once

#include "src/codec/filter.h"

void codec_state_free(struct codec_state *state);

/* Null for a filter that is not a codec of this build. */
codec *codec_for(const struct filter *filter);
codec *codec_encoder_for(const struct filter *filter);

/* The memory that the encoder takes for chunks of so many bytes. */
size_t codec_encoder_bytes(const struct filter *filter, size_t bytes);

/* The most that the filter makes of a chunk of so many bytes, if they do not compress. */
size_t codec_bound(const struct filter *filter, size_t bytes);

/* A filter's usual name, and a Debian package with its plugin. Each may be null. */
const char *codec_name(int id);
const char *codec_plugin_package(int id);

/* True if this build decodes the filter with any parameters. */
bool codec_is_complete(int id);
