// Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
//
// The seed is Philox's key. Its counter is the number of the draw and of a block within the draw,
// and block b yields one 64-bit word each for elements 2b and 2b + 1.
#include <array>
#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/kernels/sorting.h"

namespace wb::cpu {
namespace {

using Words = std::array<uint64_t, 2>;

Words philox(uint64_t seed, uint64_t draw, uint64_t block) {
  const auto low = [](uint64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](uint64_t word) { return static_cast<uint32_t>(word >> 32); };
  std::array<uint32_t, 4> c{low(block), high(block), low(draw), high(draw)};
  uint32_t k0 = low(seed), k1 = high(seed);
  for (int round = 0; round < 10; ++round, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
    const uint64_t p = uint64_t{0xD2511F53} * c[0], q = uint64_t{0xCD9E8D57} * c[2];
    c = {high(q) ^ c[1] ^ k0, low(q), high(p) ^ c[3] ^ k1, low(p)};
  }
  return {uint64_t{c[0]} << 32 | c[1], uint64_t{c[2]} << 32 | c[3]};
}

// Fills `out` from `pair(words)`, which turns one block into two elements.
template <class T>
void draw(const Tensor& given_key, const Tensor& out, const auto& pair) {
  const Tensor key = given_key.device().to_host(given_key);
  const uint64_t seed = host_data<int64_t>(key)[0];
  const uint64_t number = host_data<int64_t>(key)[key.strides()[0]];
  T* to = host_data<T>(out);
  const int64_t count = out.count();
  parallel_for(ceil_div(count, 2), grain_for(16), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const auto values = pair(philox(seed, number, block));
      to[2 * block] = convert<T>(values[0]);
      if (2 * block + 1 < count) to[2 * block + 1] = convert<T>(values[1]);
    }
  });
}

// In [0, 1), from only as many bits as T holds, so that rounding cannot give 1.
template <class T>
double unit(uint64_t word) {
  constexpr int kBits = [] {
    if constexpr (Half<T>) return T::kDigits;
    return std::numeric_limits<Computed<T>>::digits;
  }();
  return static_cast<double>(word >> (64 - kBits)) / static_cast<double>(uint64_t{1} << kBits);
}

template <class T>
concept Floating = kKindOf<T> == Kind::floating;

void uniform_kernel(const Call& call, const Tensor& out) {
  visit(out.dtype(), [&]<Floating T>() {
    draw<T>(call.inputs[0], out, [](Words w) { return std::array{unit<T>(w[0]), unit<T>(w[1])}; });
  });
}

// The Box-Muller transform.
void normal_kernel(const Call& call, const Tensor& out) {
  visit(out.dtype(), [&]<Floating T>() {
    draw<T>(call.inputs[0], out, [](Words w) {
      const double radius = std::sqrt(-2 * std::log(1 - unit<double>(w[0])));
      const double angle = 2 * std::numbers::pi * unit<double>(w[1]);
      return std::array{radius * std::cos(angle), radius * std::sin(angle)};
    });
  });
}

// Scales a word to the range. The bias, at most range / 2⁶⁴, is the price of never redrawing.
void integers_kernel(const Call& call, const Tensor& out) {
  const uint64_t low = call.attrs[1].integer(), range = call.attrs[2].integer() - low;
  const auto scaled = [=](uint64_t word) {
    return static_cast<int64_t>(low + static_cast<uint64_t>(__uint128_t{word} * range >> 64));
  };
  visit(out.dtype(), [&]<Integer T>() {
    draw<T>(call.inputs[0], out, [&](Words w) { return std::array{scaled(w[0]), scaled(w[1])}; });
  });
}

// Sorting, unlike shuffling in place, is something that every device can do alike.
void permutation_kernel(const Call& call, const Tensor& out) {
  draw<uint64_t>(call.inputs[0], out, [](Words w) { return w; });
  sort_keys(out, out.count());
}

}  // namespace

void add_random_kernels(KernelTable& table) {
  table["uniform"] = {.fill = uniform_kernel};
  table["normal"] = {.fill = normal_kernel};
  table["integers"] = {.fill = integers_kernel};
  table["permutation"] = {.fill = permutation_kernel};
}

}  // namespace wb::cpu
