/* Prints what each function of signatures.h gives, 50 times. */
#include "signatures.h"
#include <errno.h>
#include <stdio.h>

#define FROM(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9

int main(void) {
    for (int i = 0; i < 50; i++) {
        /* First, since the shim sets itself up in the first call. */
        errno = 1000 + i;
        int before = foo_swap_errno(2000 + i), after = errno;
        printf("errno %d %d\n", before, after);

        printf("%a\n", foo_many(FROM(i), FROM(i + 0.5), FROM(100), FROM(0.25f)));
        printf("%a\n", foo_variadic(20, FROM(i + 0.5), FROM(0.125)));
        struct words words = foo_reverse((struct words){{FROM(i), FROM(10), FROM(20), FROM(30)}});
        for (int word = 0; word < 40; word++)
            printf("%ld ", words.word[word]);
        struct pair pair = foo_pair(i, -7);
        struct point point = foo_point(i, 0.5);
        printf("%ld %ld %a %a %La\n", pair.first, pair.second, point.x, point.y, foo_third(i));
    }
    return 0;
}
