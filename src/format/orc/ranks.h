/* The order of a dictionary's words. */
#pragma once

#include "format/dense.h"

#define RANKING_BYTES_A_WORD 24

/* Fills `order` with the words' indexes by rank, and `ranks` with its inverse. */
bool rank_words(const dense_values *words, uint32_t *order, uint32_t *ranks, error *err);
