/* Functions that between them use every way of passing arguments and results. */
#pragma once

struct pair {
    long first, second;
};
struct point {
    double x, y;
};
struct words {
    long word[40];
};

#define TEN(type, name)                                                                            \
    type name##0, type name##1, type name##2, type name##3, type name##4, type name##5,            \
        type name##6, type name##7, type name##8, type name##9

double foo_many(TEN(long, a), TEN(double, b), TEN(int, c), TEN(float, d));
double foo_variadic(int count, ...);
struct words foo_reverse(struct words words);
struct pair foo_pair(long first, long second);
struct point foo_point(double x, double y);
long double foo_third(long double value);
int foo_swap_errno(int value);
