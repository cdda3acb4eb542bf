/* An LD_AUDIT library that has the loader open other files than those that it is asked for, also
 * by an absolute path or through an RPATH. REDIRECTS lists pairs of a file name and a path.
 *
 * It uses no libc, so that the program does not get a second one. */
static const char *const redirects[][2] = {REDIRECTS};

static int is_same(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

unsigned la_version(unsigned version) { return version; }

const char *la_objsearch(const char *wanted, void *cookie, unsigned stage) {
    (void)cookie, (void)stage;
    const char *name = wanted;
    for (const char *c = wanted; *c; c++)
        if (*c == '/')
            name = c + 1;
    for (unsigned i = 0; i < sizeof redirects / sizeof *redirects; i++)
        if (is_same(name, redirects[i][0]))
            return redirects[i][1];
    return wanted;
}
