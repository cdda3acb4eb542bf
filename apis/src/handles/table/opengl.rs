//! OpenGL and OpenGL ES, with the contexts of EGL and GLX. Binding an unused name creates an object
//! too, and most extensions' objects have no rules, so the table is not complete.

use super::notation::{Table, create, made, release, returns, rule};
use crate::handles::rule::{Also, Export, Form, Kind, Life, Op, Place, Quirk, Rule, Success};

/// It is not counted, but what was made on it ends with it.
static DISPLAY: Kind = Kind::memory().life(Life::Parent);
static CONTEXT: Kind = Kind::handle("context");
static SURFACE: Kind = Kind::handle("surface");
static IMAGE: Kind = Kind::handle("image");
static EGL_SYNC: Kind = Kind::handle("sync object");
static SYNC: Kind = Kind::handle("sync object").life(Life::ShareGroup);
static TEXTURE: Kind = named("texture");
static BUFFER: Kind = named("buffer");
static FRAMEBUFFER: Kind = named("framebuffer");
static RENDERBUFFER: Kind = named("renderbuffer");
static VERTEX_ARRAY: Kind = named("vertex array");
static SAMPLER: Kind = named("sampler");
static QUERY: Kind = named("query object");
static FEEDBACK: Kind = named("feedback object");
static PIPELINE: Kind = named("pipeline");
static SHADER: Kind = named("shader");
static PROGRAM: Kind = named("program").released_as(&SHADER);

const ON_DISPLAY: Quirk = Quirk::Within(&DISPLAY, 1);

const fn named(name: &'static str) -> Kind {
    Kind::handle(name).form(Form::Name).life(Life::ShareGroup)
}

/// Fills the array in this argument, whose length is in the one before.
const fn generate(kind: &'static Kind, out: u8, names: &'static str) -> Rule {
    create(kind, out, names).quirk(Quirk::Array(out - 1)).when(Success::Always)
}

const fn delete(kind: &'static Kind, names: &'static str) -> Rule {
    rule(Op::ReleaseArray(kind, 2, 1), names).when(Success::Always)
}

const fn destroy(kind: &'static Kind, names: &'static str) -> Rule {
    release(kind, 2, names).when(Success::True)
}

pub(super) static TABLE: Table = Table { rules: RULES, no_duty: &[], is_complete: false };

#[rustfmt::skip]
static RULES: &[Rule] = &[
    rule(Op::Create(made(&DISPLAY, Place::Arg(1))), "eglInitialize").quirk(Quirk::Idempotent).when(Success::True),
    release(&DISPLAY, 1, "eglTerminate").when(Success::True),
    returns(&CONTEXT, "eglCreateContext").quirk(ON_DISPLAY).also(Also::SharesWith(3)),
    destroy(&CONTEXT, "eglDestroyContext"),
    returns(&CONTEXT, "glXCreateContext glXCreateContextAttribsARB").also(Also::SharesWith(3)),
    returns(&CONTEXT, "glXCreateNewContext").also(Also::SharesWith(4)),
    release(&CONTEXT, 2, "glXDestroyContext").when(Success::Always),
    rule(Op::MakeCurrent(&CONTEXT, 3), "glXMakeCurrent").when(Success::True),
    rule(Op::MakeCurrent(&CONTEXT, 4), "eglMakeCurrent glXMakeContextCurrent").when(Success::True),
    returns(&SURFACE, "eglCreateWindowSurface eglCreatePbufferSurface eglCreatePixmapSurface").quirk(ON_DISPLAY),
    returns(&SURFACE, "eglCreatePlatformWindowSurface eglCreatePlatformWindowSurfaceEXT").quirk(ON_DISPLAY),
    returns(&SURFACE, "eglCreatePlatformPixmapSurface eglCreatePlatformPixmapSurfaceEXT").quirk(ON_DISPLAY),
    destroy(&SURFACE, "eglDestroySurface"),
    returns(&IMAGE, "eglCreateImage eglCreateImageKHR").quirk(ON_DISPLAY),
    destroy(&IMAGE, "eglDestroyImage eglDestroyImageKHR"),
    returns(&EGL_SYNC, "eglCreateSync eglCreateSyncKHR eglCreateSync64KHR").quirk(ON_DISPLAY),
    destroy(&EGL_SYNC, "eglDestroySync eglDestroySyncKHR"),
    rule(Op::Export(Export { place: Place::Returned, only_if: None }), "eglDupNativeFenceFDANDROID").when(Success::NotNegative),

    generate(&TEXTURE, 2, "glGenTextures glGenTexturesEXT"),
    generate(&TEXTURE, 3, "glCreateTextures"),
    delete(&TEXTURE, "glDeleteTextures glDeleteTexturesEXT"),
    generate(&BUFFER, 2, "glGenBuffers glGenBuffersARB glCreateBuffers"),
    delete(&BUFFER, "glDeleteBuffers glDeleteBuffersARB"),
    generate(&FRAMEBUFFER, 2, "glGenFramebuffers glGenFramebuffersEXT glGenFramebuffersOES glCreateFramebuffers"),
    delete(&FRAMEBUFFER, "glDeleteFramebuffers glDeleteFramebuffersEXT glDeleteFramebuffersOES"),
    generate(&RENDERBUFFER, 2, "glGenRenderbuffers glGenRenderbuffersEXT glGenRenderbuffersOES glCreateRenderbuffers"),
    delete(&RENDERBUFFER, "glDeleteRenderbuffers glDeleteRenderbuffersEXT glDeleteRenderbuffersOES"),
    generate(&VERTEX_ARRAY, 2, "glGenVertexArrays glGenVertexArraysAPPLE glGenVertexArraysOES glCreateVertexArrays"),
    delete(&VERTEX_ARRAY, "glDeleteVertexArrays glDeleteVertexArraysAPPLE glDeleteVertexArraysOES"),
    generate(&SAMPLER, 2, "glGenSamplers glCreateSamplers"),
    delete(&SAMPLER, "glDeleteSamplers"),
    generate(&QUERY, 2, "glGenQueries glGenQueriesARB glGenQueriesEXT"),
    generate(&QUERY, 3, "glCreateQueries"),
    delete(&QUERY, "glDeleteQueries glDeleteQueriesARB glDeleteQueriesEXT"),
    generate(&FEEDBACK, 2, "glGenTransformFeedbacks glGenTransformFeedbacksNV glCreateTransformFeedbacks"),
    delete(&FEEDBACK, "glDeleteTransformFeedbacks glDeleteTransformFeedbacksNV"),
    generate(&PIPELINE, 2, "glGenProgramPipelines glGenProgramPipelinesEXT glCreateProgramPipelines"),
    delete(&PIPELINE, "glDeleteProgramPipelines glDeleteProgramPipelinesEXT"),
    returns(&SHADER, "glCreateShader glCreateShaderObjectARB").when(Success::True),
    returns(&PROGRAM, "glCreateProgram glCreateProgramObjectARB glCreateShaderProgramv").when(Success::True),
    release(&SHADER, 1, "glDeleteShader glDeleteProgram glDeleteObjectARB").when(Success::Always),
    returns(&SYNC, "glFenceSync"),
    release(&SYNC, 1, "glDeleteSync glDeleteSyncAPPLE").when(Success::Always),
];
