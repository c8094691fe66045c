/* The flags that a program raises where a job cannot give the right answer. */
#pragma once

#include "src/query/query.h"

/* Fails if the totals have counted any. */
bool faults_check(const struct query *query, const struct totals *totals, struct error *error);
