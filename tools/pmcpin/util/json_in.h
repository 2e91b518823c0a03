/* SPDX-License-Identifier: MIT */
/* Reading a file of JSON, and the members of its objects. */
#ifndef JSON_IN_H
#define JSON_IN_H

#include <json-c/json.h>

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

#endif /* JSON_IN_H */
