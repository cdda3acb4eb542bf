/* Usage: pair_player forget|release SCRIPT
 *
 * Makes objects with pair_library.c's functions. Each line of the script is a call that creates one,
 * then a call that releases it: library, function, the positions of the object, of a pointer to it
 * and of a pointer to numbers, and the status, or -1 for the object. */
#include "require.h"
#include <dlfcn.h>
#include <string.h>

typedef unsigned long word;
enum { ROUNDS = 100, MOST_CALLS = 4096, FIELDS = 8, ARGUMENTS = 20 };

word next_answer;

static struct call {
    word (*function)(word, word, word, word, word, word, word, word, word, word, word, word, word, word,
                     word, word, word, word, word, word);
    int object, object_at, numbers_at, status;
} calls[MOST_CALLS];

static void make(const struct call *call, word object) {
    word a[1 + ARGUMENTS], objects[FIELDS], numbers[FIELDS];
    for (int i = 0; i <= ARGUMENTS; i++)
        a[i] = 1;
    for (int i = 0; i < FIELDS; i++)
        objects[i] = object, numbers[i] = 1;
    numbers[3] |= 1ul << 32; /* Vulkan counts command buffers in the upper half of this word. */
    a[call->numbers_at] = (word)numbers;
    a[call->object_at] = (word)objects;
    a[call->object] = object;
    next_answer = call->status < 0 ? object : (word)call->status;
    call->function(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
                   a[15], a[16], a[17], a[18], a[19], a[20]);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && freopen(argv[2], "r", stdin));
    char library[64], function[128];
    struct call *end = calls;
    while (scanf("%63s %127s %d %d %d %d", library, function, &end->object, &end->object_at,
                 &end->numbers_at, &end->status) == 6) {
        REQUIRE(end->function = dlsym(dlopen(library, RTLD_NOW), function));
        REQUIRE(++end < calls + MOST_CALLS);
    }
    word object = 1000;
    for (int round = 0; round < ROUNDS; round++) {
        for (struct call *pair = calls; pair < end; pair += 2) {
            make(pair, ++object);
            if (strcmp(argv[1], "release") == 0)
                make(pair + 1, object);
        }
    }
}
