/* A vendor's OpenCL compiler: a second library of the same install, with nothing to do. */
int aclCompilerInit(void) { return 0; }
