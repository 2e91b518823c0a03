/* SPDX-License-Identifier: MIT */
/* Reading a file of JSON and its members, and building and printing a document. */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <json-c/json.h>

#include "cli.h"

/* Parse a file, or standard input for "-", that holds one object. Dies, calling it @name. */
struct json_object *read_document(const char *path, const char *name);

/* NULL unless it is there, and of that type. */
static inline struct json_object *typed_member(struct json_object *object, const char *key,
					       enum json_type type)
{
	struct json_object *value = json_object_object_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

/* NULL likewise. It lasts as long as @object. */
static inline const char *text_member(struct json_object *object, const char *key)
{
	return json_object_get_string(typed_member(object, key, json_type_string));
}

/* 0 likewise. */
static inline uint64_t number_member(struct json_object *object, const char *key)
{
	return json_object_get_uint64(typed_member(object, key, json_type_int));
}

/* A missing array is empty. */
static inline size_t length_of(struct json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

/*
 * An object that starts with "version". Each put_*() adds a member to an object, or with a NULL
 * key an element to an array, and dies if there is no memory.
 */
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
/* With all of its digits; null likewise. */
void put_exact(struct json_object *parent, const char *key, double number);
/* An array with the name of each counter. */
void put_counters(struct json_object *parent, const char *key, uint32_t general, uint32_t fixed);

/* Print the document and free it. A failed write shows in ferror(), as flush_stdout() checks. */
void print_document(FILE *file, struct json_object *document);

#endif /* UTIL_JSON_H */
