/* Each result depends on every argument and on its position. Each call also keeps a block, so that
 * the shim does its full work in between; or with KEEP_NOTHING, so that it does the least. */
#include "foo/foo.h"
#include "signatures.h"
#include <errno.h>
#include <stdarg.h>

#ifdef KEEP_NOTHING
#undef keep
#define keep(size) (void)0
#endif

double foo_many(TEN(long, a), TEN(double, b), TEN(int, c), TEN(float, d)) {
    double values[] = {TEN(, a), TEN(, b), TEN(, c), TEN(, d)}, sum = 0;
    for (int i = 0; i < 40; i++)
        sum += values[i] * (i + 1);
    keep(8);
    return sum;
}

double foo_variadic(int count, ...) {
    va_list values;
    double sum = 0;
    va_start(values, count);
    for (int i = 1; i <= count; i++)
        sum += va_arg(values, double) * i;
    va_end(values);
    keep(8);
    return sum;
}

struct words foo_reverse(struct words words) {
    struct words reversed;
    for (int i = 0; i < 40; i++)
        reversed.word[i] = words.word[39 - i];
    keep(8);
    return reversed;
}

struct pair foo_pair(long first, long second) { return keep(8), (struct pair){second, first}; }
struct point foo_point(double x, double y) { return keep(8), (struct point){y, x}; }
long double foo_third(long double value) { return keep(8), value / 3; }

int foo_swap_errno(int value) {
    int before = errno;
    keep(8);
    errno = value;
    return before;
}
