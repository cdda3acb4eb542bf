/* Loads libfoo and its plugins at run time. Nothing here is linked to them. */
#include "cycles.h"
#include "foo/foo.h"
#include <dlfcn.h>
#include <sys/mman.h>

static void *open_library(const char *name) {
    void *library = dlopen(name, RTLD_LAZY);
    REQUIRE(library);
    return library;
}

static void call(void *function) {
    REQUIRE(function);
    ((void (*)(void))function)();
}

static void call_and_close(const char *name, const char *function) {
    void *library = open_library(name);
    call(dlsym(library, function));
    OK(dlclose(library));
}

CYCLE(foo) { call_and_close("libfoo.so", "foo_leak"); }
CYCLE(versioned) { call(dlvsym(open_library("libfoo.so"), "foo_leak", "libfoo.so")); }
CYCLE(plugin) { call_and_close("libplugin.so", "step"); }
CYCLE(keep_foo) { open_library("libfoo.so"); }
CYCLE(only_load_plugin) { open_library("libplugin.so"); }
CYCLE(indirect) { call_and_close("libfoo.so", "foo_indirect"); }

CYCLE(both_plugins) {
    plugin();
    call_and_close("libother.so", "step");
}

/* A page where the plugin was makes the loader put it somewhere new each time. */
CYCLE(moving_plugin) {
    void *library = open_library("libplugin.so"), *step = dlsym(library, "step");
    call(step);
    OK(dlclose(library));
    void *page = (void *)((size_t)step & -(size_t)65536);
    for (char *at = page; at <= (char *)step; at += 4096)
        mmap(at, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

CYCLE(next_numbered) {
    static int number;
    char name[32];
    snprintf(name, sizeof name, "foo_%d", number++);
    call(dlsym(open_library("libfoo.so"), name));
}

/* libbar is libfoo under another name, so it takes libfoo's place in memory. */
CYCLE(foo_then_bar) {
    foo();
    call_and_close("libbar.so", "foo_leak");
}

CYCLE(other_namespace) {
    static void *library;
    library = library ? library : dlmopen(LM_ID_NEWLM, "./libfoo.so", RTLD_NOW);
    call(dlsym(library, "foo_leak"));
}

/* The loader's message is made inside the call, and freed by the next lookup. */
CYCLE(probe) {
    static void *library;
    library = library ? library : open_library("libfoo.so");
    call(dlsym(library, "foo_probe"));
    REQUIRE(dlsym(library, "foo_leak"));
    /* Whatever was freed gets a new use. */
    for (int size = 24; size < 200; size += 16)
        keep(size);
}

CYCLE(errors) {
    REQUIRE(!dlopen("libmissing.so", RTLD_NOW));
    puts(dlerror());
    void *library = open_library("libfoo.so");
    REQUIRE(!dlerror());
    void *leak = dlsym(library, "foo_leak");
    REQUIRE(!dlsym(library, "foo_missing"));
    call(leak);
    puts(dlerror());
    REQUIRE(!dlerror());
}
