/* SPDX-License-Identifier: MIT */
/* The text of a file of events. pmcpin trace passes it on as a string. */
#ifndef PMCPIN_EVENTS_FILE_H
#define PMCPIN_EVENTS_FILE_H

struct pmcpin_error;
struct pmcpin_list;

/* Returns a file's text in UTF-8, for free(), with '\n' alone between the lines. */
char *pmcpin_read_text(const char *path, int *err, struct pmcpin_error *why);
/* Cut the next line off such a text, and return it without comment and spaces; or NULL. */
char *pmcpin_next_line(char **text);
/* pmcpin_list_add_file() of such a text, which is cut up. */
int pmcpin_list_add_text(struct pmcpin_list *list, const char *path, char *text,
			 struct pmcpin_error *why);

/* Put "path:line: " before a failure's sentence, without the line if that is 0. Returns @err. */
int pmcpin_locate_in_file(struct pmcpin_error *why, int err, const char *path, unsigned int line);
int pmcpin_fail_empty_file(struct pmcpin_error *why, const char *path);

#endif /* PMCPIN_EVENTS_FILE_H */
