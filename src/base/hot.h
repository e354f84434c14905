/* Marks a function that all rows pass through. It is compiled twice, and the processor's kind picks
 * the version when the program starts. Sanitized builds have only the portable one. */
#pragma once

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HOT_LOOP __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HOT_LOOP
#endif

/* For the parts of such a function, so that they are compiled with it. */
#define HOT_PART __attribute__((always_inline)) inline
