/* Waits for the threads of racers.c. */
void join_racers(void);

int main(void) { join_racers(); }
