/* Takes 200 steps in a constructor. */
int take_step(void);

__attribute__((constructor)) static void take_steps(void) {
    for (int i = 0; i < 200; i++)
        take_step();
}
