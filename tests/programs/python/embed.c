/* Usage: embed LIBPYTHON [CODE]. Makes GPU calls before, under and after a Python that it loads. */
#include "require.h"
#include <dlfcn.h>

void foo_plain(long), foo_at_exit(long), foo_daemon(long);
int on_native_thread(void *);

static void repeat(void (*function)(long)) {
    for (long call = 0; call < 200; call++)
        function(call);
}

int main(int count, char **words) {
    repeat(foo_plain);
    void *python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    REQUIRE(python);
    repeat(foo_at_exit);
    if (count > 2) {
        ((void (*)(void))dlsym(python, "Py_Initialize"))();
        REQUIRE(((int (*)(char *))dlsym(python, "PyRun_SimpleString"))(words[2]) == 0);
        REQUIRE(((int (*)(void))dlsym(python, "Py_FinalizeEx"))() == 0);
    }
    REQUIRE(dlclose(python) == 0);
    REQUIRE(on_native_thread(foo_daemon) == 0);
}
