/* The metastore's tables and partitions in Thrift. */
#pragma once

#include "base/thrift.h"
#include "hive/table.h"

/* Reads into an arena. A failed allocation rejects the input, and sets `out_of_memory`. */
typedef struct {
    thrift_reader from;
    arena *memory;
    bool out_of_memory;
} hive_decoder;

/* Each reads the value ahead, and keeps nothing of the input. */
const char *hive_decode_text(hive_decoder *in);
void hive_decode_texts(hive_decoder *in, text_list *list);
void hive_decode_table(hive_decoder *in, hive_table *table);
void hive_decode_partition(hive_decoder *in, hive_entry *partition);

void hive_encode_texts(thrift_writer *to, int id, const char *const *texts, size_t count);
void hive_encode_new_table(thrift_writer *to, int id, const hive_table *table, const char *owner);

/* An entry that the metastore sent goes back with all that Ladle does not know of it. What counts
 * is its parameters and, of its storage, `encoded` and `location`. Any other is a new partition. */
void hive_encode_entry(thrift_writer *to, int id, const hive_table *table, const hive_entry *entry);
