/* Makes and destroys 200 plans, prints its pid, and stays until its input ends. */
#include "require.h"
#include <cufft.h>
#include <unistd.h>

int main(void) {
    for (int points = 1024, step = 0; step < 200; step++) {
        cufftHandle plan;
        OK(cufftPlanMany(&plan, 1, &points, NULL, 1, points, NULL, 1, points, CUFFT_C2C, 8));
        OK(cufftDestroy(plan));
    }
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
