#include "src/write/file_sink.h"

#include "src/write/chunk_writer.h"
#include "src/write/gather.h"
#include "src/write/plain_writer.h"

#include <stdlib.h>

struct file_sink {
    struct sink base;
    struct placed_result placed;
    struct gather gather;
};

static bool open_plain_writer(struct sink *sink, void **writer, struct error *error)
{
    *writer = allocate(1, sizeof(struct plain_writer));
    return plain_writer_open(*writer, &((struct file_sink *)sink)->gather, error);
}

static void close_plain_writer(void *writer)
{
    plain_writer_close(writer);
    free(writer);
}

static bool write_plain(struct sink *sink, void *writer, const struct result_box *box,
                        struct phases *phases, struct error *error)
{
    phase_begin(PHASE_WRITE);
    const bool ok =
        plain_writer_write(writer, &sink->terms.share, box->variable, &box->box, box->data, error);
    phase_end(phases, PHASE_WRITE);
    return ok;
}

static bool open_chunk_writer(struct sink *sink, void **writer, struct error *error)
{
    *writer = allocate(1, sizeof(struct chunk_writer));
    return chunk_writer_open(*writer, &((struct file_sink *)sink)->gather, sink->terms.batch_bytes,
                             error);
}

static void close_chunk_writer(void *writer)
{
    chunk_writer_close(writer);
    free(writer);
}

static bool write_chunks(struct sink *sink, void *writer, const struct result_box *box,
                         struct phases *phases, struct error *error)
{
    (void)sink;
    return chunk_writer_encode(writer, box, phases, error);
}

static bool write_encoded(void *writer, const struct encoded_chunk *chunk, struct phases *phases,
                          struct error *error)
{
    return chunk_writer_copy(writer, chunk, phases, error);
}

static bool flush_chunks(void *writer, struct phases *phases, struct error *error)
{
    return chunk_writer_flush(writer, phases, error);
}

static bool attend(struct sink *sink, bool discard, struct error *error)
{
    return gather_poll(&((struct file_sink *)sink)->gather, discard, error);
}

static void close_sink(struct sink *sink)
{
    struct file_sink *own = (struct file_sink *)sink;
    gather_close(&own->gather);
    placed_close(&own->placed);
    free(own);
}

uint64_t file_sink_offset(const struct sink *sink)
{
    return *((const struct file_sink *)sink)->placed.offset;
}

bool file_sink_open(struct sink **sink, const struct sink_terms *terms, struct output *output,
                    const struct provenance *provenance, struct error *error)
{
    const struct team *team = terms->team;
    const struct output_format *format = terms->format;
    struct file_sink *own = allocate(1, sizeof *own);
    own->base = format->chunked
                    ? (struct sink){*terms,
                                    .open_writer = open_chunk_writer,
                                    .close_writer = close_chunk_writer,
                                    .write = write_chunks,
                                    .write_encoded = write_encoded,
                                    .flush = flush_chunks}
                    : (struct sink){*terms, .open_writer = open_plain_writer,
                                    .close_writer = close_plain_writer, .write = write_plain};
    own->base.attend = team->ranks > 1 ? attend : NULL;
    own->base.close = close_sink;
    *sink = &own->base;
    placed_begin(&own->placed, output, format);
    if (!team_agree(team,
                    team->rank != 0 || (output_create(output, provenance, error) &&
                                        placed_create(&own->placed, provenance, error)),
                    error))
        return false;
    team_broadcast(team, &output->temp_file, sizeof output->temp_file);
    team_broadcast(team, own->placed.offset,
                   own->placed.slabs.count * format->variables * sizeof *own->placed.offset);
    return team_agree(
        team, output_attach(output, error) && gather_open(&own->gather, team, &own->placed, error),
        error);
}
