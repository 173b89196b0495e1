/* json.h: Jansson, with automatic cleanup and a few conveniences. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* One line with no newline, keys in the order they were set. Free with g_free. */
char *qn_json_line(const json_t *value);

/* A JSON string from any bytes: what is not UTF-8 becomes the replacement character. */
json_t *qn_json_text(const char *text);

/* The string under `key`, or NULL. */
const char *qn_json_get_text(const json_t *object, const char *key);

/* 0 if there is no such number. */
double qn_json_get_number(const json_t *object, const char *key);
