/* Makes a library's debug information large, or with -DSYMBOLS its symbol table. Linked first, it
   lies before that of the library's code. */
#ifdef SYMBOLS
    .macro function
    .type function_\@, %function
function_\@:
    .byte 0
    .size function_\@, 1
    .endm

    .text
    .rept 1200000
    function
    .endr
#else
    .section .debug_abbrev, "", %progbits
abbreviations:
    .byte 1, 0x11, 1, 0, 0 /* DW_TAG_compile_unit, with children */
    .byte 2, 0x34, 0, 0, 0 /* DW_TAG_variable */
    .byte 0

    /* 96 MB of units. */
    .section .debug_info, "", %progbits
    .rept 3072
    .long 2f - 1f
1:  .short 4 /* the version */
    .long abbreviations
    .byte 8 /* the size of an address */
    .byte 1
    .fill 32768, 1, 2
    .byte 0
2:
    .endr
#endif

    .section .note.GNU-stack, "", %progbits
