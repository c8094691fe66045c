/* Strings. */
#pragma once

#include "src/core/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* A few words, returned by value for use inside a call to printf. */
struct phrase {
    char text[128];
};

/* The caller frees the result. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *text_format_list(const char *format, va_list arguments) PRINTF_LIKE(1, 0)
    __attribute__((returns_nonnull));

/* Null for a null text. The caller frees it. */
char *text_copy(const char *text);

/* Appends as much as fits. */
void text_append(char *text, size_t capacity, const char *format, ...) PRINTF_LIKE(3, 4);

/* A copy without the blanks at its ends. The caller frees it. */
char *text_trimmed(const char *text) __attribute__((returns_nonnull));

/* True if the word is one of those in a list that has blanks or commas between them. */
bool text_has_word(const char *list, const char *word);
bool text_has_word_in_any_case(const char *list, const char *word);

/* Replaces control characters with '?'. */
void text_tame(char *text);

/* A copy with '?' for each byte that is not UTF-8. The caller frees it. */
char *text_as_utf8(const char *text);

/* The words as a shell command that gives them back unchanged. The caller frees it. */
char *text_command_line(int count, char *const *words);

/* A user's text as a field of CSV, which a spreadsheet does not take for a formula. The caller
 * frees it. */
char *text_for_csv(const char *text);

/* "512 B", "1.5 GiB" */
struct phrase text_size(uint64_t bytes);

/* Texts, which the list owns. Start from a zeroed one. */
struct text_list {
    char **text;
    size_t count;
};

void text_list_add(struct text_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
bool text_list_has(const struct text_list *list, const char *text);

/* Adds those of `more` that the list lacks. */
void text_list_merge(struct text_list *list, const struct text_list *more);

bool text_lists_equal(const struct text_list *a, const struct text_list *b);
void text_list_free(struct text_list *list);

/* Frees a list that was allocated, with its texts. */
void text_list_delete(void *list);

/* The parts of a text between any of these characters, without empty ones. A null text has none. */
struct text_list text_words(const char *text, const char *between);

/* Searching a list that has been sorted is quicker. */
void text_list_sort(struct text_list *list);
bool text_list_has_sorted(const struct text_list *list, const char *text);

/* Sorts as people count: f2 comes before f10. */
void text_list_sort_naturally(struct text_list *list);

/* Appends the first `most` of them with commas between, as much as fits. */
void text_append_list(char *text, size_t capacity, const struct text_list *list, size_t most);

/* True if both are null, or neither is and they are equal. */
bool texts_equal(const char *a, const char *b);

/* The edits that turn one name into the other, ignoring case. */
size_t text_distance(const char *a, const char *b);
