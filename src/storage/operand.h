/* FILE:DATASET, where both names may hold colons. */
#ifndef CUDIST_OPERAND_H
#define CUDIST_OPERAND_H

struct operand {
    char *file;
    char *dataset; /* starts with '/'; null if an input names none */
};

/* The file is the longest prefix that exists. If none does, the likeliest, for the message. */
struct operand operand_input(const char *text);

/* Splits at the last ":/" that leaves the file in an existing folder. `usual` is the dataset
 * where the text names none. */
struct operand operand_output(const char *text, const char *usual);

void operand_free(struct operand *operand);

#endif
