/* The OpenCL context that a generated program works in. */
#pragma once

void open_context(void);
void close_context(void);
/* Makes about this many calls, which keep nothing. */
void do_unrelated_work(long calls);
