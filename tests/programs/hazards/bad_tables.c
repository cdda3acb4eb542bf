/* An API function whose unwind table sends the unwinder to an address that is not mapped. */
#include "foo/foo.h"

void foo_leak(void) {
    /* DW_CFA_def_cfa_offset, with 2 to the power of 45. */
    __asm__ volatile(".cfi_escape 0x0e, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x08");
    keep(24);
}
