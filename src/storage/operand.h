/* FILE:DATASET, where both names may hold colons. */
#ifndef CUDIST_OPERAND_H
#define CUDIST_OPERAND_H

#include "src/cluster/team.h"
#include "src/core/text.h"

struct operand {
    char *file;
    char *dataset; /* starts with '/'; null if an input names none */
};

/* The file is the longest prefix that exists. If none does, the likeliest, for the message. */
struct operand operand_input(const char *text);

enum { MAX_FILES = 500000 };

/* An input's FILE may also be a pattern, or @LIST for the lines of that file. */
struct file_set {
    struct operand name;
    struct text_list paths; /* a pattern's are in natural order; there is at least one */
};

/* True if a prefix of the text is a file that exists, or a pattern that matches one. */
bool operand_names_files(const char *text);

/* Collective: rank 0 looks for all. Start from a zeroed set, and free it after a failure too. */
bool file_set_find(struct file_set *set, const struct team *team, const char *text,
                   struct error *error);
void file_set_sort(struct file_set *set);
void file_set_free(struct file_set *set);

/* Splits at the last ":/" that leaves the file in an existing folder. `usual` is the dataset
 * where the text names none. */
struct operand operand_output(const char *text, const char *usual);

void operand_free(struct operand *operand);

#endif
