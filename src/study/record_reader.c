#include "src/study/record_reader.h"

#include "src/core/buffer.h"
#include "src/core/memory.h"
#include "src/core/text.h"

#include <errno.h>
#include <json_visit.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_RECORD_READER_BYTES (64 * MIB)

enum { SAFE_DIGITS = 18 };
static const char DIGITS[] = "0123456789", LONG_MARK[] = "E-00";

/* json-c clamps integers past 64 bits, but keeps the text of a float. So long integers get an
 * exponent here, which unmark takes off again. The caller frees the result. */
static char *mark_long_integers(const char *text)
{
    char *marked = allocate(strlen(text) + 1, 2), *to = marked;
    bool quoted = false;
    for (const char *at = text; *at;) {
        size_t digits = quoted ? 0 : strspn(at, DIGITS);
        size_t length = digits                           ? strspn(at, "0123456789.eE+-")
                        : quoted && *at == '\\' && at[1] ? 2
                                                         : 1;
        quoted = quoted != (*at == '"') && *at != '\n';
        to = mempcpy(to, at, length);
        at += length;
        if (digits == length && digits > SAFE_DIGITS)
            to = stpcpy(to, LONG_MARK);
    }
    return marked;
}

static int unmark(json *value, int flags, json *parent, const char *key, size_t *index,
                  void *context)
{
    (void)flags, (void)parent, (void)key, (void)index, (void)context;
    char *text =
        json_object_is_type(value, json_type_double) ? json_object_get_userdata(value) : NULL;
    char *mark = text ? strstr(text, LONG_MARK) : NULL;
    if (mark && strcmp(mark, LONG_MARK) == 0)
        *mark = '\0';
    return JSON_C_VISIT_RETURN_CONTINUE;
}

static const char *skip_chatter(const char *at)
{
    static const char *const starts[] = {"cudist: warning: ", "progress: ", "hint: "};
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (const char *before = NULL; at != before;) {
        before = at;
        at += strspn(at, " \t\r\n");
        if (strncmp(at, byte_order_mark, strlen(byte_order_mark)) == 0)
            at += strlen(byte_order_mark);
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (strncmp(at, starts[i], strlen(starts[i])) == 0)
                at = strchrnul(at, '\n');
    }
    return at;
}

/* Takes the value at `*at`, and moves past it. */
static bool take_value(const char **at, const char *end, const char *source_name,
                       struct curve *curve, struct error *error)
{
    if (**at != '{' && **at != '[')
        return FAIL(error, "%s: not a JSON record, which cudist --json writes: %.*s", source_name,
                    (int)MIN(strcspn(*at, "\r\n"), 200), *at);
    struct json_tokener *tokener = must_have(json_tokener_new());
    json *value = json_tokener_parse_ex(tokener, *at, (int)(end - *at));
    enum json_tokener_error cause = json_tokener_get_error(tokener);
    *at += json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (!value)
        return FAIL(error, "%s: the record is damaged: %s", source_name,
                    cause == json_tokener_continue ? "it is cut short"
                                                   : json_tokener_error_desc(cause));
    json_c_visit(value, 0, unmark, NULL);
    bool ok = json_length(value) > 0 || curve_add(curve, value, source_name, error);
    for (size_t i = 0; ok && i < json_length(value); i++)
        ok = curve_add(curve, json_item(value, i), source_name, error);
    json_object_put(value);
    return ok;
}

bool record_reader_parse(const char *name, const char *text, struct curve *curve,
                         struct error *error)
{
    char *marked = mark_long_integers(text);
    const char *at = skip_chatter(marked), *counted = marked, *end = at + strlen(at);
    bool ok =
        *at ||
        FAIL(error, "%s holds no record; was its job run with --json, and did it finish?", name);
    for (size_t line = 1; ok && *at; at = skip_chatter(at)) {
        for (; counted < at; counted++)
            line += *counted == '\n';
        char *source_name = text_format("%s:%zu", name, line);
        ok = take_value(&at, end, source_name, curve, error);
        free(source_name);
    }
    free(marked);
    return ok;
}

static bool read_text(FILE *file, const char *path, const struct buffer *text, struct error *error)
{
    const char *data = text->data;
    size_t bytes = fread(text->data, 1, text->bytes, file), line = 1;
    if (ferror(file))
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (bytes > MAX_RECORD_READER_BYTES && !memchr(data, 0, bytes))
        return FAIL(error, "%s is past the limit of %s for a file of records", path,
                    text_size(MAX_RECORD_READER_BYTES).text);
    for (const char *at = data; *at; at++)
        line += *at == '\n';
    return strlen(data) == bytes ||
           FAIL(error, "%s:%zu: this is not UTF-8 text; report reads what cudist --json prints",
                path, line);
}

bool record_reader_read(const char *path, struct curve *curve, struct error *error)
{
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "r");
    struct buffer text;
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    bool ok = buffer_open(&text, MAX_RECORD_READER_BYTES + 1, error) &&
              read_text(file, path, &text, error) &&
              record_reader_parse(path, text.data, curve, error);
    buffer_close(&text);
    fclose(file);
    return ok;
}
