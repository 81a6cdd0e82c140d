#include "recorder/cupti/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace pushpop::recorder::cupti {
namespace {

using LibraryPath = char[PATH_MAX];

/// Matches the start of a file's name, since wheels add a hash to it.
bool find_loaded(const char* name, LibraryPath& path) {
  struct Search {
    const char* name;
    char* path;
  } search{name, path};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* data) {
    const auto [wanted, found] = *static_cast<Search*>(data);
    const char* file = std::strrchr(object->dlpi_name, '/');
    if (file == nullptr || std::strncmp(file + 1, wanted, std::strlen(wanted)) != 0) return 0;
    const char next = file[1 + std::strlen(wanted)];
    if (next != '.' && next != '-') return 0;
    std::snprintf(found, PATH_MAX, "%s", object->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

template <typename Function>
bool find_function(void* handle, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, name));
  return function != nullptr;
}

class LibrarySearch {
 public:
  LibrarySearch(Library& library, Callback* callback) : library_(library), callback_(callback) {}

  /// These return whether the search is over: we have subscribed, or another tool has.
  bool try_file(const char* path) {
    void* handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (handle == nullptr || !bind(handle, path)) return false;
    const Result result = library_.api.cuptiSubscribe(&library_.subscriber, callback_, nullptr);
    if (library_.check(result, "cuptiSubscribe")) return true;
    library_.subscriber = nullptr;
    return result == multiple_subscribers;
  }

  bool try_folder(const char* root, const char* folder) {
    for (const int major : {13, 12}) {
      LibraryPath path;
      const int size = std::snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
      if (size < PATH_MAX && try_file(path)) return true;
    }
    return false;
  }

  bool try_beside_runtime() {
    LibraryPath runtime;
    if (!find_loaded("libcudart", runtime)) return false;
    *std::strrchr(runtime, '/') = '\0';
    return try_folder(runtime, "/") || try_folder(runtime, "/../../cuda_cupti/lib/");
  }

  bool try_toolkit() {
    const char* root = std::getenv("CUDA_HOME");
    if (root == nullptr) root = std::getenv("CUDA_PATH");
    if (root == nullptr) root = "/usr/local/cuda";
    return try_folder("", "") || try_folder(root, "/lib64/") ||
           try_folder(root, "/extras/CUPTI/lib64/");
  }

 private:
  bool bind(void* handle, const char* path) {
    Result (*get_version)(std::uint32_t*) = nullptr;
    std::uint32_t version = 0;
    if (find_function(handle, "cuptiGetVersion", get_version)) get_version(&version);
    if (!is_known_version(version)) return refuse(path, version);
    Api& api = library_.api;
#define PUSHPOP_FIND_FUNCTION(name, ...) \
  if (!find_function(handle, #name, api.name)) return lacks(path, #name);
    PUSHPOP_CUPTI_FUNCTIONS(PUSHPOP_FIND_FUNCTION)
#undef PUSHPOP_FIND_FUNCTION
    find_function(handle, "cuptiActivityEnableDriverApi", api.cuptiActivityEnableDriverApi);
    find_function(handle, "cuptiActivityEnableRuntimeApi", api.cuptiActivityEnableRuntimeApi);
    return true;
  }

  bool refuse(const char* path, std::uint32_t version) {
    char release[32];
    if (version >= 130000) {
      std::snprintf(release, sizeof release, "%u.%u", version / 10000, version / 100 % 100);
    } else {
      std::snprintf(release, sizeof release, "API version %u", version);
    }
    std::snprintf(library_.problem, sizeof library_.problem,
                  "%.700s is CUPTI %s, whose records this pushpop cannot read; use CUPTI %s", path,
                  release, known_versions);
    return false;
  }

  bool lacks(const char* path, const char* function) {
    std::snprintf(library_.problem, sizeof library_.problem, "%.700s has no %s; use CUPTI %s", path,
                  function, known_versions);
    return false;
  }

  Library& library_;
  Callback* callback_;
};

}  // namespace

bool Library::subscribe(const char* user_path, Callback* callback) {
  std::snprintf(problem, sizeof problem,
                "libcupti.so.12 or .13 was not found; name one with --cupti, or set CUDA_HOME");
  LibrarySearch search(*this, callback);
  LibraryPath loaded;
  if (find_loaded("libcupti", loaded)) {
    search.try_file(loaded);  // A second copy would not see who has subscribed to this one.
  } else if (!search.try_beside_runtime() && !search.try_toolkit() && user_path != nullptr) {
    if (dlopen(user_path, RTLD_LAZY | RTLD_LOCAL) != nullptr) {
      search.try_file(user_path);
    } else {
      std::snprintf(problem, sizeof problem, "--cupti could not be loaded: %.900s", dlerror());
    }
  }
  dlerror();  // The program must not find our failures there.
  return subscriber != nullptr;
}

bool Library::check(Result result, const char* call) {
  if (result == multiple_subscribers) {
    std::snprintf(problem, sizeof problem,
                  "another profiler, such as torch.profiler or nsys, holds CUPTI; run without it");
  } else if (result != success) {
    const char* name = "an unknown error";
    api.cuptiGetResultString(result, &name);
    std::snprintf(problem, sizeof problem,
                  "%s failed with %s; check that the NVIDIA driver works and is as new as CUPTI",
                  call, name);
  }
  return result == success;
}

}  // namespace pushpop::recorder::cupti
