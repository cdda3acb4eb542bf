/* One step: makes and destroys a cuFFT plan. Defines choose how it reaches the functions. */
#include "require.h"
#include <cufft.h>
#include <dlfcn.h>

#if defined LOOK_UP /* An expression for the address of the function called `name`. */
#define CUFFT dlopen("libcufft.so.7.0", RTLD_LAZY | RTLD_LOCAL)
static void *look_up(const char *name) { return LOOK_UP; }
#define CALL(function) ((__typeof__(function) *)look_up(#function))
#elif defined POINTER_IN_DATA
static __typeof__(cufftPlanMany) *volatile to_cufftPlanMany = cufftPlanMany;
static __typeof__(cufftDestroy) *volatile to_cufftDestroy = cufftDestroy;
static __typeof__(cufftGetVersion) *volatile to_cufftGetVersion = cufftGetVersion;
#define CALL(function) to_##function
#elif defined ADDRESS_TAKEN
#define CALL(function) (*(__typeof__(function) *volatile[]){function})
#else
#define CALL(function) function
#endif

/* Returns the version of the library that answered. */
int take_step(void) {
    cufftHandle plan;
    int points = 1024, version;
    OK(CALL(cufftPlanMany)(&plan, 1, &points, NULL, 1, points, NULL, 1, points, CUFFT_C2C, 8));
    OK(CALL(cufftDestroy)(plan));
    OK(CALL(cufftGetVersion)(&version));
    return version;
}
