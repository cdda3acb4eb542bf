/* A libpython of any VERSION, whose objects are laid out as no CPython's are. */
#include <stdlib.h>

char PyCode_Type[512], PyUnicode_Type[512], PyBytes_Type[512], _PyRuntime[4096];

const char *Py_GetVersion(void) { return VERSION " (main) [GCC]"; }
int _Py_IsFinalizing(void) { return 0; }
void *PyGILState_GetThisThreadState(void) { abort(); }
