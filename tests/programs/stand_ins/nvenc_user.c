/* Uses nvenc.c. */
#include "cycles.h"
#include "nvenc.h"

static function *table[WORDS];
static int own(void *encoder, void *argument) { return encoder == argument; }

CYCLE(start) {
    table[NEWER] = own;
    OK(NvEncodeAPICreateInstance(table));
    REQUIRE(table[NEWER] == own && !table[1]);
}

static void *make_bitstream(void) {
    struct bitstream wanted = {0};
    OK(table[CREATE_BITSTREAM](table, &wanted));
    return wanted.buffer;
}

CYCLE(forget_bitstream) { make_bitstream(); }

CYCLE(encode) {
    void *buffer = make_bitstream();
    OK(table[ENCODE](table, NULL));
    OK(table[DESTROY_BITSTREAM](table, buffer));
}
