/* Takes 200 steps. */
int take_step(void);

int main(void) {
    for (int i = 0; i < 200; i++)
        take_step();
    return 0;
}
