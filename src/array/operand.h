/* FILE:DATASET, where both names may hold colons. */
#pragma once

#include "src/cluster/team.h"
#include "src/core/map.h"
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

/* The lists that a command has read are kept by their names, since one may be a pipe, which gives
 * its lines only once. */
void file_lists_free(struct map *lists);

/* True if the text has a character that a shell would expand. */
bool operand_is_pattern(const char *text);

enum naming { NAMES_NOTHING, NAMES_BY_PATTERN, NAMES_FILE };

/* Whether a prefix of the text is a file or a list that exists, or a pattern that matches a file.
 */
enum naming operand_naming(const char *text);

/* Collective: rank 0 looks for all. Start from a zeroed set, and free it after a failure too. */
bool file_set_find(struct file_set *set, const struct team *team, const char *text,
                   struct map *lists, struct error *error);

/* The same for operands that a shell has made of a pattern. Unless there is only one, they name no
 * dataset. */
bool file_set_of_operands(struct file_set *set, const struct team *team, char *const *operands,
                          int count, struct map *lists, struct error *error);

/* Moves the paths of `other` into the set. After the last, the second function sorts and names it.
 */
void file_set_take(struct file_set *set, struct file_set *other);
bool file_set_finish(struct file_set *set, const struct team *team, struct error *error);

bool file_set_make_absolute(struct file_set *set, struct error *error);

/* True if the file is one of the set's, or the list that names them. */
bool file_set_includes(const struct file_set *set, const char *path);
void file_set_free(struct file_set *set);

/* Splits at the last ":/" that leaves the file in an existing folder. `usual` is the dataset
 * where the text names none. */
struct operand operand_output(const char *text, const char *usual);

/* Fails if an output's name promises a format that cudist does not write, or looks like
 * FILE:DATASET without the slash. `text` is what the user gave. */
bool operand_check_output(const struct operand *output, const char *text, struct error *error);

void operand_free(struct operand *operand);
