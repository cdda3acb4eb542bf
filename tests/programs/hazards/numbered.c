/* More API functions than the shim can wrap: foo_0 to foo_32999. */
void nothing(void) {}

__asm__(".macro numbered\n"
        ".globl foo_\\@\n"
        ".set foo_\\@, nothing\n"
        ".endm\n"
        ".rept 33000\n"
        "numbered\n"
        ".endr");
