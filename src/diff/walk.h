/* A walk through two files side by side, along every kind of link. */
#pragma once

#include "src/diff/objects.h"
#include "src/format/file.h"

/* Each side is one file or a series. Series of as many files are walked through in pairs. Otherwise
 * each file is held against the first of the other side. It fails if anything cannot be read. */
bool walk_files(const struct text_list *const files[2], const struct diff_terms *terms,
                struct open_files *shared, struct findings *findings, struct error *error);
