#include "src/storage/operand.h"

#include "src/core/text.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct operand split(const char *text, size_t length)
{
    struct operand operand = {text_format("%.*s", (int)length, text), NULL};
    const char *rest = text + length;
    if (*rest && rest[1])
        operand.dataset = text_format("/%s", rest + 1 + strspn(rest + 1, "/"));
    return operand;
}

/* For when nothing exists to go by. */
static struct operand split_by_look(const char *text)
{
    const char *mark = strstr(text, ":/");
    return split(text, mark ? (size_t)(mark - text) : strlen(text));
}

struct operand operand_input(const char *text)
{
    for (size_t length = strlen(text); length > 0; length--) {
        if (text[length] && text[length] != ':')
            continue;
        struct operand operand = split(text, length);
        if (access(operand.file, F_OK) == 0)
            return operand;
        operand_free(&operand);
    }
    return split_by_look(text);
}

struct operand operand_output(const char *text, const char *usual)
{
    struct operand operand = split_by_look(text);
    for (const char *mark = strstr(text, ":/"); mark; mark = strstr(mark + 1, ":/")) {
        char *file = text_format("%.*s", (int)(mark - text), text);
        if (access(dirname(file), F_OK) == 0) {
            operand_free(&operand);
            operand = split(text, mark - text);
        }
        free(file);
    }
    if (!operand.dataset)
        operand.dataset = text_format("%s", usual);
    return operand;
}

void operand_free(struct operand *operand)
{
    free(operand->file);
    free(operand->dataset);
    *operand = (struct operand){0};
}
