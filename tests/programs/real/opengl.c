/* Frames drawn with OpenGL, on an EGL context that has no window. */
#define GL_GLEXT_PROTOTYPES
#include "cycles.h"
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>

enum { SIDE = 32 };
static EGLDisplay display;
static EGLContext main_context;

static EGLContext enter_new_context(EGLContext shared) {
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, shared, NULL);
    REQUIRE(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
    return context;
}

static void leave_context(EGLContext context) {
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, main_context));
    REQUIRE(eglDestroyContext(display, context));
}

static GLuint make_texture(PFNGLGENTEXTURESEXTPROC generate) {
    static unsigned char pixels[SIDE][SIDE][4];
    GLuint texture;
    memset(pixels, pixels[0][0][0] + 1, sizeof pixels);
    generate(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    return texture;
}

CYCLE(start) {
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    main_context = enter_new_context(EGL_NO_CONTEXT);
    GLuint target, canvas = make_texture(glGenTextures);
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, canvas, 0);
    glViewport(0, 0, SIDE, SIDE);
    glEnable(GL_TEXTURE_2D);
}

CYCLE(stop) {
    REQUIRE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT));
    REQUIRE(eglTerminate(display));
}

/* Draws a new texture, and prints a pixel of the frame. */
static GLuint draw(void) {
    static const float triangle[] = {-1, -1, 3, -1, -1, 3};
    GLuint texture = make_texture(glGenTextures), pixel;
    glColor4f(0.5f, 0.25f, 1, 1);
    glEnableClientState(GL_VERTEX_ARRAY);
    glVertexPointer(2, GL_FLOAT, 0, triangle);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
    OK(glGetError());
    printf("%08x\n", pixel);
    return texture;
}

CYCLE(forget_texture) { draw(); }
CYCLE(frame) { glDeleteTextures(1, &(GLuint){draw()}); }

/* As a loader such as GLAD finds its functions. */
static GLuint make_by_address(void) {
    return make_texture((PFNGLGENTEXTURESEXTPROC)eglGetProcAddress("glGenTextures"));
}

CYCLE(forget_texture_by_address) { make_by_address(); }
CYCLE(texture_by_address) { glDeleteTextures(1, &(GLuint){make_by_address()}); }

/* A context takes its textures with it, unless another shares them. */
static void use_context(EGLContext shared) {
    EGLContext context = enter_new_context(shared);
    make_texture(glGenTextures);
    leave_context(context);
}

CYCLE(own_context) { use_context(EGL_NO_CONTEXT); }
CYCLE(shared_context) { use_context(main_context); }
