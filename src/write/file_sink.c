#include "src/write/file_sink.h"

#include "src/write/gather.h"
#include "src/write/writer.h"

#include <stdlib.h>

struct file_sink {
    struct sink base;
    struct placed_result placed;
    struct gather gather;
};

static bool open_writer(struct sink *sink, void **writer, struct error *error)
{
    *writer = allocate(1, sizeof(struct writer));
    return writer_open(*writer, &((struct file_sink *)sink)->gather, sink->terms.box_elements,
                       error);
}

static void close_writer(void *writer)
{
    writer_close(writer);
    free(writer);
}

static bool write_box(struct sink *sink, void *writer, const struct result_box *box,
                      struct phases *phases, struct error *error)
{
    return writer_write(writer, &sink->terms.share, box->variable, &box->box, box->data, phases,
                        error);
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

/* A rank that only sends chunks to rank 0 need not see the file. */
bool file_sink_open(struct sink **sink, const struct sink_terms *terms, struct output *output,
                    const struct provenance *provenance, struct error *error)
{
    const struct team *team = terms->team;
    const struct output_format *format = terms->format;
    struct file_sink *own = allocate(1, sizeof *own);
    own->base = (struct sink){*terms,
                              .open_writer = open_writer,
                              .close_writer = close_writer,
                              .write = write_box,
                              .attend = team->ranks > 1 ? attend : NULL,
                              .close = close_sink};
    *sink = &own->base;
    placed_begin(&own->placed, output, format);
    if (!team_agree(team,
                    team->rank != 0 ||
                        (output_create(output, provenance, !format->chunked, error) &&
                         placed_create(&own->placed, provenance, error)),
                    error))
        return false;
    team_broadcast(team, &output->temp_file, sizeof output->temp_file);
    team_broadcast(team, own->placed.offset,
                   own->placed.slabs.count * format->variables * sizeof *own->placed.offset);
    return team_agree(team,
                      output_attach(output, !format->chunked, error) &&
                          gather_open(&own->gather, team, &own->placed,
                                      writer_packet_bytes(format, terms->box_elements), error),
                      error);
}
