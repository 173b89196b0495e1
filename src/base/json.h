/* json.h: Jansson, with automatic cleanup and a few conveniences. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* One line with no control character, keys in the order they were set. Free with g_free. */
char *qn_json_line(const json_t *value);
/* The same, but each real has the digits to be read back as the same double. */
char *qn_json_exact_line(const json_t *value);

/* A JSON string from any bytes: what is not UTF-8 becomes the replacement character. NULL for
 * NULL. */
json_t *qn_json_text(const char *text);

/* As Jansson's json_pack for {}, [], s, b, i, I, f, o and O, and ? or * after s, o and O. A string
 * is as from qn_json_text, and a real that is not finite is null. */
json_t *qn_json_pack(const char *format, ...);

/* These two functions of Jansson's give NULL for a stray byte or a NaN, which loses a key or a
 * whole object. */
#pragma GCC poison json_string json_pack

/* The string under `key`, or NULL. */
const char *qn_json_get_text(const json_t *object, const char *key);

/* The number under `key`, or 0. */
double qn_json_get_number(const json_t *object, const char *key);
