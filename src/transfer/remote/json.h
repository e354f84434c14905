/* The structures that a plan carries, as JSON and back. Packing gives NULL if memory runs out or a
 * text is not UTF-8. What is unpacked lives in `memory`. */
#pragma once

#include <jansson.h>

#include "format/format.h"
#include "transfer/remote/members.h"

json_t *pack_members(const member *members, const void *structure);
bool unpack_members(const json_t *packed, const member *members, void *structure, arena *memory,
                    error *err);

json_t *pack_list(const text_list *list);
bool unpack_list(const json_t *packed, text_list *list, arena *memory, error *err);

json_t *pack_schema(const schema *columns);

/* The schema is not freed: it lives in `memory` too. */
bool unpack_schema(const json_t *packed, schema *columns, arena *memory, error *err);

json_t *pack_layout(const text_layout *layout);
bool unpack_layout(const json_t *packed, text_layout *layout, arena *memory, error *err);

json_t *pack_format_options(const format_options *chosen);
bool unpack_format_options(const json_t *packed, format_options *chosen, arena *memory, error *err);

/* Appends an item, which it takes over. After a failure the array is NULL, and stays so. */
void pack_append(json_t **array, json_t *item);

/* The same for a key of an object. */
void pack_set(json_t **object, const char *key, json_t *value);

/* Members of an object; "" and 0 where there is none. */
const char *packed_text(const json_t *object, const char *key);
uint64_t packed_number(const json_t *object, const char *key);

/* Says that the plan's `what` is missing or wrong. Returns false. */
#define plan_is_damaged(err, what) error_set(err, "the plan is damaged, in its %s", what)
