/* Ends a test program at the first thing that goes wrong, and says where. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* Zero is success in every GPU API. */
#define OK(call) REQUIRE((call) == 0)
