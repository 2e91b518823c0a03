/* SPDX-License-Identifier: MIT */
#ifndef PERF_OUTPUT_H
#define PERF_OUTPUT_H

/* Die, saying what it is and what to do, if the file that starts with @text is perf's or stat's. */
void refuse_perf_output(const char *text, const char *name);

#endif /* PERF_OUTPUT_H */
