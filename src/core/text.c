#include "src/core/text.h"

#include "src/core/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

char *text_format_list(const char *format, va_list arguments)
{
    char *text;
    return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

char *text_copy(const char *text)
{
    return text ? must_have(strdup(text)) : NULL;
}

void text_append(char *text, size_t capacity, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

char *text_trimmed(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return text_format("%.*s", (int)length, text);
}

static bool has_word(const char *list, const char *word,
                     int (*compare)(const char *, const char *, size_t))
{
    static const char between[] = " ,\t\n";
    for (const char *at = list; *(at += strspn(at, between)); at += strcspn(at, between))
        if (strcspn(at, between) == strlen(word) && compare(at, word, strlen(word)) == 0)
            return true;
    return false;
}

bool text_has_word(const char *list, const char *word)
{
    return has_word(list, word, strncmp);
}

bool text_has_word_in_any_case(const char *list, const char *word)
{
    return has_word(list, word, strncasecmp);
}

void text_tame(char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            *text = '?';
}

/* The length of the character at `at`, or 0 if it is malformed. */
static int utf8_length(const unsigned char *at)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    int length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    unsigned code = *at & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code < least[length] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
}

char *text_as_utf8(const char *text)
{
    char *copy = text_copy(text);
    for (char *at = copy; *at;) {
        int length = utf8_length((unsigned char *)at);
        if (length == 0)
            *at++ = '?';
        at += length;
    }
    return copy;
}

char *text_command_line(int count, char *const *words)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";
    char *line;
    size_t length;
    FILE *stream = must_have(open_memstream(&line, &length));
    for (int i = 0; i < count; i++) {
        const char *quote = *words[i] && !words[i][strspn(words[i], plain)] ? "" : "'";
        fprintf(stream, "%s%s", i ? " " : "", quote);
        for (const char *at = words[i]; *at; at++)
            fprintf(stream, *at == '\'' ? "'\\%c'" : "%c", *at);
        fputs(quote, stream);
    }
    return must_have(fclose(stream) == 0 ? line : NULL);
}

char *text_for_csv(const char *text)
{
    char *field = allocate(2 * strlen(text) + 4, 1), *at = field;
    const char first = text[strspn(text, " ")];
    const bool is_formula = first && strchr("=+-@\t\r\n", first),
               is_quoted = is_formula || strpbrk(text, ",;\"\t\r\n");
    if (is_quoted)
        *at++ = '"';
    if (is_formula)
        *at++ = '\'';
    for (; *text; *at++ = *text++)
        if (*text == '"')
            *at++ = '"';
    if (is_quoted)
        *at = '"';
    return field;
}

struct phrase text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct phrase phrase;
    double amount = (double)bytes;
    int unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        amount /= 1024;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", amount == floor(amount) ? 0 : 1, amount,
             units[unit]);
    return phrase;
}

size_t text_distance(const char *a, const char *b)
{
    size_t columns = strlen(b);
    size_t *row = allocate(columns + 1, sizeof *row);
    for (size_t j = 0; j <= columns; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= columns; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[columns];
    free(row);
    return distance;
}

void text_list_add(struct text_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list->text = array_with_room(list->text, list->count, sizeof *list->text);
    list->text[list->count++] = text_format_list(format, arguments);
    va_end(arguments);
}

struct text_list text_words(const char *text, const char *between)
{
    struct text_list words = {0};
    for (const char *at = text; at && *(at += strspn(at, between)); at += strcspn(at, between))
        text_list_add(&words, "%.*s", (int)strcspn(at, between), at);
    return words;
}

void text_append_list(char *text, size_t capacity, const struct text_list *list, size_t most)
{
    for (size_t i = 0; i < list->count && i < most; i++)
        text_append(text, capacity, "%s%s", i ? ", " : "", list->text[i]);
}

bool text_list_has(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->text[i], text) == 0)
            return true;
    return false;
}

void text_list_merge(struct text_list *list, const struct text_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!text_list_has(list, more->text[i]))
            text_list_add(list, "%s", more->text[i]);
}

bool text_lists_equal(const struct text_list *a, const struct text_list *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = strcmp(a->text[i], b->text[i]) == 0;
    return equal;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int in_natural_order(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void text_list_sort(struct text_list *list)
{
    if (list->count > 0)
        qsort(list->text, list->count, sizeof *list->text, by_text);
}

void text_list_sort_naturally(struct text_list *list)
{
    if (list->count > 0)
        qsort(list->text, list->count, sizeof *list->text, in_natural_order);
}

bool text_list_has_sorted(const struct text_list *list, const char *text)
{
    return list->count > 0 && bsearch(&text, list->text, list->count, sizeof text, by_text);
}

void text_list_free(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->text[i]);
    free(list->text);
    *list = (struct text_list){0};
}

void text_list_delete(void *list)
{
    text_list_free(list);
    free(list);
}

bool texts_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}
