// The OpenBLAS that ships beside this module, loaded privately when first needed.
#pragma once

#include <string>

namespace wb::cpu {

// CBLAS's signature: order, the two transposes, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc.
template <class T>
using Gemm = void (*)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

struct Blas {
  static constexpr int kRowMajor = 101, kAsIs = 111, kTransposed = 112;

  Gemm<float> sgemm;
  Gemm<double> dgemm;
  std::string description;
};

// Call with the host's lock held: loading changes the environment for a moment.
const Blas& blas();

}  // namespace wb::cpu
