/* Files of JSON records: one per line, spread over lines, or in a list. cudist's own lines from
 * standard error may stand between them, as they do in a job's log. */
#pragma once

#include "src/study/curve.h"

/* Adds the records to the curve. A failure names the file and the line. "-" is standard input. */
bool record_reader_read(const char *path, struct curve *curve, struct error *error);
bool record_reader_parse(const char *name, const char *text, struct curve *curve,
                         struct error *error);
