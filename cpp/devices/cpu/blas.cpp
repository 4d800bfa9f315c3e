#include "devices/cpu/blas.h"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "core/error.h"

namespace wb::cpu {
namespace {

std::string library_path() {
  Dl_info module;
  dladdr(reinterpret_cast<void*>(&library_path), &module);
  const std::string path = module.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + WB_BLAS_LIBRARY;
}

// OpenBLAS starts its thread pool as it loads. Our own pool calls it, one thread per worker, and
// two spinning pools would fight.
void* open_single_threaded() {
  constexpr const char* kVariable = "OPENBLAS_NUM_THREADS";
  std::optional<std::string> users;
  if (const char* value = std::getenv(kVariable)) users = value;
  setenv(kVariable, "1", true);
  void* library = dlopen(library_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  users ? setenv(kVariable, users->c_str(), true) : unsetenv(kVariable);
  if (!library) fail(ErrorKind::runtime, "cannot load the bundled OpenBLAS: ", dlerror());
  return library;
}

template <class Function>
Function find(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (!symbol) fail(ErrorKind::runtime, "the bundled OpenBLAS lacks ", name);
  return reinterpret_cast<Function>(symbol);
}

Blas load() {
  void* library = open_single_threaded();
  return {find<Gemm<float>>(library, "scipy_cblas_sgemm"),
          find<Gemm<double>>(library, "scipy_cblas_dgemm"),
          find<Blas::ComplexGemm>(library, "scipy_cblas_cgemm"),
          find<Blas::ComplexGemm>(library, "scipy_cblas_zgemm"),
          find<const char* (*)()>(library, "scipy_openblas_get_config")()};
}

}  // namespace

const Blas& blas() {
  static const Blas loaded = load();
  return loaded;
}

}  // namespace wb::cpu
