/* SPDX-License-Identifier: MIT */
/*
 * Building and printing JSON. Each put_*() adds a member to an object, or with
 * a NULL key an element to an array, and dies if there is no memory.
 */
#ifndef JSON_OUT_H
#define JSON_OUT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* An object that starts with "version". */
struct json_object *new_document(int version);

/* These return the new, empty container. */
struct json_object *put_object(struct json_object *parent, const char *key);
struct json_object *put_array(struct json_object *parent, const char *key);

/* NULL gives null. A byte that is not part of valid UTF-8 becomes the four characters \xNN. */
void put_text(struct json_object *parent, const char *key, const char *text);
void put_number(struct json_object *parent, const char *key, uint64_t number);
/* A number, or null unless it is @known. */
void put_optional(struct json_object *parent, const char *key, bool known, uint64_t number);
void put_bool(struct json_object *parent, const char *key, bool value);
/* A string such as "0x8d1". */
void put_hex(struct json_object *parent, const char *key, uint64_t number);
/* With that many decimals; null unless it is finite. */
void put_real(struct json_object *parent, const char *key, double number, int decimals);

/* Print the document and free it. A failed write shows in ferror(), as flush_stdout() checks. */
void print_document(FILE *file, struct json_object *document);

#endif /* JSON_OUT_H */
