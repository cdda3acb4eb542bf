/* A stand-in for any library. The file -DNAMES has FUNCTION(name) for each of its functions, which all
 * leave the answer to their caller. */
extern unsigned long next_answer;

#define FUNCTION(name)                                                                             \
    unsigned long name(void) { return next_answer; }
#include NAMES
