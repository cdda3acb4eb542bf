/* Makes and destroys 50 cuFFT plans, whatever its arguments are. */
#include <cufft.h>
#include <stddef.h>

int main(void) {
    for (int i = 0; i < 50; i++) {
        cufftHandle plan;
        int size = 64;
        if (cufftPlanMany(&plan, 1, &size, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1) ||
            cufftDestroy(plan))
            return 1;
    }
    return 0;
}
