/* The calls of a CUDA runtime that a capture needs. No capture gives a graph. */
enum { CAPTURE_INVALIDATED = 901 };

int cudaStreamBeginCapture(void) { return 0; }
int cudaStreamEndCapture(void) { return CAPTURE_INVALIDATED; }
int cudaThreadExchangeStreamCaptureMode(void) { return 0; }
