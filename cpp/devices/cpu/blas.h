// The OpenBLAS that ships beside this module, loaded privately when first needed.
#pragma once

#include <string>

#include "core/dtype.h"

namespace wb::cpu {

// CBLAS's signature: order, the two transposes, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc.
template <class T>
using Gemm = void (*)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

struct Blas {
  static constexpr int kRowMajor = 101, kAsIs = 111, kTransposed = 112;

  Gemm<float> sgemm;
  Gemm<double> dgemm;
  // These take alpha and beta by address.
  using ComplexGemm = void (*)(int, int, int, int, int, int, const void*, const void*, int,
                               const void*, int, const void*, void*, int);
  ComplexGemm cgemm, zgemm;
  std::string description;
};

// Call with the host's lock held: loading changes the environment for a moment.
const Blas& blas();

// Null for integers. It loads the library, so the same holds.
template <Number T>
Gemm<T> gemm_for() {
  if constexpr (Integer<T>) return nullptr;
  if constexpr (std::same_as<T, float>) return blas().sgemm;
  if constexpr (std::same_as<T, double>) return blas().dgemm;
  if constexpr (Complex<T>) {
    static const auto gemm = std::same_as<T, std::complex<float>> ? blas().cgemm : blas().zgemm;
    return [](int order, int left, int right, int m, int n, int k, T alpha, const T* a, int lda,
              const T* b, int ldb, T beta, T* c, int ldc) {
      gemm(order, left, right, m, n, k, &alpha, a, lda, b, ldb, &beta, c, ldc);
    };
  }
}

}  // namespace wb::cpu
