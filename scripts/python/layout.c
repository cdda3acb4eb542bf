/* Prints the figures of a row in shim/src/python/layout.rs, from a CPython's own headers. */
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>

#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

#define FIELD(type, field) printf(" %s %zu", #field, offsetof(type, field))

static void thread(void) {
    printf("thread:");
    FIELD(PyThreadState, thread_id);
#if PY_MINOR_VERSION >= 13
    FIELD(PyThreadState, current_frame);
#elif PY_MINOR_VERSION >= 11
    FIELD(PyThreadState, cframe);
    FIELD(_PyCFrame, current_frame);
#else
    FIELD(PyThreadState, frame);
#endif
}

static void frame(void) {
    printf("\nframe:");
#if PY_MINOR_VERSION >= 11
    FIELD(_PyInterpreterFrame, previous);
    FIELD(_PyInterpreterFrame, f_globals);
    FIELD(_PyInterpreterFrame, owner);
#else
    FIELD(PyFrameObject, f_back);
    FIELD(PyFrameObject, f_globals);
    FIELD(PyFrameObject, f_code);
    FIELD(PyFrameObject, f_lasti);
    FIELD(PyFrameObject, f_localsplus);
#endif
#if PY_MINOR_VERSION >= 13
    FIELD(_PyInterpreterFrame, f_executable);
    FIELD(_PyInterpreterFrame, instr_ptr);
#elif PY_MINOR_VERSION >= 11
    FIELD(_PyInterpreterFrame, f_code);
    FIELD(_PyInterpreterFrame, prev_instr);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    FIELD(_PyInterpreterFrame, tlbc_index);
#endif
}

static void code(void) {
    printf("\ncode:");
    FIELD(PyCodeObject, co_filename);
    FIELD(PyCodeObject, co_name);
    FIELD(PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION >= 10
    FIELD(PyCodeObject, co_linetable);
#else
    FIELD(PyCodeObject, co_lnotab);
#endif
#if PY_MINOR_VERSION >= 11
    FIELD(PyCodeObject, co_code_adaptive);
#else
    printf(" size %zu", sizeof(PyCodeObject));
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    FIELD(PyCodeObject, co_tlbc);
    FIELD(_PyCodeArray, entries);
#endif
}

static void objects(void) {
    printf("\nobjects: header %zu", sizeof(PyObject));
    FIELD(PyObject, ob_type);
    FIELD(PyTypeObject, tp_name);
    FIELD(PyTypeObject, tp_basicsize);
    FIELD(PyBytesObject, ob_sval);
    FIELD(PyASCIIObject, length);
    FIELD(PyASCIIObject, state);
    PyASCIIObject string = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &string.state, sizeof state);
    printf(" kind_bit %d", __builtin_ctz(state));
    printf(" ascii %zu other %zu\n", sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
}

int main(void) {
    thread();
    frame();
    code();
    objects();
}
