/* Takes libstdc++'s place at link time only, so that building needs no C++ toolchain. */
void _Znwm(void) {}
void _ZdlPv(void) {}
