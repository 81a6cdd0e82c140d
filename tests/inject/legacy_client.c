// Calls NVTX through the libnvToolsExt named by its argument.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) return 1;
  void (*mark)(const char*) = (void (*)(const char*))dlsym(library, "nvtxMarkA");
  void* (*create)(const char*) = (void* (*)(const char*))dlsym(library, "nvtxDomainCreateA");
  mark("mark");
  create("domain");
  return 0;
}
