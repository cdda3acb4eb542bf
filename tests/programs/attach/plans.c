/* Makes and destroys as many plans as its argument says, and then as each line of its input does. */
#include "require.h"
#include <cufft.h>

static void serve(int plans) {
    for (cufftHandle plan; plans-- > 0;) {
        OK(cufftPlanMany(&plan, 1, &(int){256}, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
        OK(cufftDestroy(plan));
    }
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    serve(argc > 1 ? atoi(argv[1]) : 10);
    puts("ready");
    for (int plans; scanf("%d", &plans) == 1; puts("served"))
        serve(plans);
    return puts("unharmed") < 0;
}
