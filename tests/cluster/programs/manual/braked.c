/* Stands for the reader's own program: the example that EXAMPLE names, which here ignores its arguments. */
#define main run_example
#include EXAMPLE
#undef main

int main(int argc, char** argv) {
  char* arguments[] = {argv[0], "800", "brake", NULL};
  (void)argc;
  return run_example(3, arguments);
}
