// Every dtype is sorted as unsigned keys in the same order, so there is one sort to build.
#include <algorithm>
#include <bit>

#include "core/host.h"
#include "core/parallel.h"
#include "devices/cpu/kernels/common.h"
#include "devices/cpu/traversal/rows.h"

namespace wb::cpu {
namespace {

// A row longer than this takes long enough that the stop button must be able to interrupt it.
constexpr int64_t kLongRow = 1 << 20;

// NaN is last, and the two zeros are equal.
template <Ordered T>
uint64_t key_of(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (Real<T>) {
    const auto bits = std::bit_cast<uint64_t>(x == 0 ? 0.0 : static_cast<double>(x));
    return x != x ? UINT64_MAX : bits & kSign ? ~bits : bits | kSign;
  } else {
    return static_cast<uint64_t>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

Tensors order_kernel(const Call& call, Types&&) {
  const Rows x(call.inputs[0], call.attrs[0].integer());
  const Tensor out = x.allocate_result(DType::int64);
  const uint64_t flip = call.attrs[1].flag() ? UINT64_MAX : 0;
  visit(x.data.dtype(), [&]<Ordered T>() {
    parallel_for(out.count(), kGrain, [&](int64_t begin, int64_t end) {
      const T* from = host_data<T>(x.data);
      std::transform(from + begin, from + end, host_data<uint64_t>(out) + begin,
                     [&](T value) { return key_of(value) ^ flip; });
    });
  });
  sort_keys(out, x.length);
  return only(x.restored(out));
}

void insertion_kernel(const Call& call, const Tensor& out) {
  const Tensor sorted = contiguous(call.inputs[0]), values = contiguous(call.inputs[1]);
  const bool right = call.attrs[0].flag();
  visit(sorted.dtype(), [&]<Ordered T>() {
    const T *first = host_data<T>(sorted), *last = first + sorted.count();
    parallel_for(out.count(), grain_for(64), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const uint64_t key = key_of(host_data<T>(values)[i]);
        const auto before = [&](T x) { return right ? key_of(x) <= key : key_of(x) < key; };
        host_data<int64_t>(out)[i] = std::partition_point(first, last, before) - first;
      }
    });
  });
}

}  // namespace

void sort_keys(const Tensor& keys, int64_t length) {
  if (keys.count() == 0) return;
  const bool polls = length > kLongRow;
  const auto sort_rows = [&](int64_t begin, int64_t end) {
    using Pair = std::array<uint64_t, 2>;  // A key and its position, which breaks ties.
    const Tensor scratch = allocate({DType::uint64, {length, 2}});
    Pair* pairs = host_data<Pair>(scratch);
    uint16_t until_poll = 0;
    for (int64_t row = begin; row < end; ++row) {
      uint64_t* line = host_data<uint64_t>(keys) + row * length;
      for (int64_t i = 0; i < length; ++i) pairs[i] = {line[i], static_cast<uint64_t>(i)};
      std::sort(pairs, pairs + length, [&](const Pair& a, const Pair& b) {
        if (polls && ++until_poll == 0) host::poll();
        return a[0] != b[0] ? a[0] < b[0] : a[1] < b[1];
      });
      for (int64_t i = 0; i < length; ++i) line[i] = pairs[i][1];
    }
  };
  const int64_t rows = keys.count() / length;
  if (!polls) return parallel_for(rows, grain_for(64 * length), sort_rows);
  const host::Unlocked unlocked;
  sort_rows(0, rows);
}

const Kernels::Part sorting_kernels([](Kernels& table) {
  table["sorting_order"] = {.make = order_kernel, .widens = true};
  table["insertion_points"] = {.fill = insertion_kernel, .widens = true};
});

}  // namespace wb::cpu
