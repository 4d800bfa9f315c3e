// Draws from a random key. core/portable/random.h says which bits go to which element.
#include <array>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/kernels/common.h"

namespace wb::portable {
#define FUNCTION inline
#include "core/portable/random.h"
#undef FUNCTION
}  // namespace wb::portable

namespace wb::cpu {
namespace {

using portable::uint64, portable::Words;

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
      const auto values = pair(portable::philox(seed, number, block));
      to[2 * block] = convert<T>(values[0]);
      if (2 * block + 1 < count) to[2 * block + 1] = convert<T>(values[1]);
    }
  });
}

template <class T>
concept Floating = kKindOf<T> == Kind::floating;

void uniform_kernel(const Call& call, const Tensor& out) {
  visit(out.dtype(), [&]<Floating T>() {
    draw<T>(call.inputs[0], out, [](Words w) {
      constexpr int kBits = significand_bits(dtype_of<T>());
      return std::array{UNIFORM(double, w.first, kBits), UNIFORM(double, w.second, kBits)};
    });
  });
}

void normal_kernel(const Call& call, const Tensor& out) {
  visit(out.dtype(), [&]<Floating T>() {
    draw<T>(call.inputs[0], out, [](Words w) {
      std::array<double, 2> normals;
      portable::box_muller(w, normals.data());
      return normals;
    });
  });
}

void integers_kernel(const Call& call, const Tensor& out) {
  const uint64_t low = call.attrs[1].integer(), range = call.attrs[2].integer() - low;
  const auto scaled = [=](uint64_t word) -> int64_t {
    return portable::in_range(word, low, range);
  };
  visit(out.dtype(), [&]<Integer T>() {
    draw<T>(call.inputs[0], out,
            [&](Words w) { return std::array{scaled(w.first), scaled(w.second)}; });
  });
}

// Sorting, unlike shuffling in place, is something that every device can do alike.
void permutation_kernel(const Call& call, const Tensor& out) {
  draw<uint64_t>(call.inputs[0], out, [](Words w) { return std::array{w.first, w.second}; });
  sort_keys(out, out.count());
}

}  // namespace

const Kernels::Part random_kernels([](Kernels& table) {
  table["uniform"] = {.fill = uniform_kernel};
  table["normal"] = {.fill = normal_kernel};
  table["integers"] = {.fill = integers_kernel};
  table["permutation"] = {.fill = permutation_kernel};
});

}  // namespace wb::cpu
