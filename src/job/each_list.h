/* The files of --each, and the job for each of them. */
#pragma once

#include "src/query/request.h"

struct each_list {
    const struct request *request;
    struct file_set files;
    int operand,
        operands;  /* the place of the series among the request's operands, and how many it takes */
    char *binding; /* the "NAME=" before it, or "" */

    struct each_file {
        const char *path;
        uint64_t bytes;
    } * to_do; /* the largest first */
    size_t count;
};

/* Collective. Creates the folder. It fails before any work if two files have one name, if an output
 * would replace an input, or if one exists that may neither be replaced nor passed over. Start from
 * a zeroed list, and free it after a failure too. */
bool each_list_make(struct each_list *list, const struct request *request, const struct team *team,
                    struct error *error);
void each_list_free(struct each_list *list);

/* Its operands and the name of its output lie in `texts`, which the caller frees. */
struct request each_request(const struct each_list *list, size_t number, struct text_list *texts);
