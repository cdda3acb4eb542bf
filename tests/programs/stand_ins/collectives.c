/* An NCCL that does nothing. */
int ncclAllReduce(void) { return 0; }
