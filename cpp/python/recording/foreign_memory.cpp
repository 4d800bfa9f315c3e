// Another framework's host memory as our tensors, for an adapter that knows who can write to it.
// DLPack would cost several times as much for each value, and knows no views.
#include <pybind11/stl.h>

#include <atomic>
#include <cstring>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "dispatch/recording.h"
#include "python/bindings.h"
#include "python/tensor/dtypes.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

constexpr int64_t kChunk = int64_t{1} << 20;

// Fletcher's two running sums, in enough lanes to keep up with memory. The high bits of each word
// are folded down first, since an even number of flipped signs would cancel there.
uint64_t fletcher(const std::byte* data, int64_t nbytes) {
  using Lanes = uint64_t __attribute__((vector_size(16)));
  Lanes sums[4] = {}, weighted[4] = {};
  const auto add = [&](const std::byte* line) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      Lanes words;
      std::memcpy(&words, line + i * sizeof words, sizeof words);
      weighted[i] += sums[i] += words ^ (words >> 29);
    }
  };
  std::byte tail[sizeof sums] = {};
  for (; nbytes >= std::ssize(tail); data += sizeof tail, nbytes -= sizeof tail) add(data);
  std::copy_n(data, nbytes, tail);
  add(tail);
  uint64_t total = 0;
  for (const Lanes* sum : {sums, weighted}) {
    for (int i = 0; i < 8; ++i) total = total * 0x9e3779b97f4a7c15 + sum[i / 2][i % 2];
  }
  return total;
}

uint64_t checksum(uintptr_t address, int64_t nbytes, bool in_parallel) {
  const auto* data = reinterpret_cast<const std::byte*>(address);
  std::atomic<uint64_t> total = 0;
  const auto add = [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      const int64_t offset = chunk * kChunk;
      total += fletcher(data + offset, std::min(kChunk, nbytes - offset)) * (2 * chunk + 1);
    }
  };
  const int64_t chunks = (nbytes + kChunk - 1) / kChunk;
  in_parallel ? parallel_for(chunks, 1, add) : serial_for(chunks, 1, add);
  return total;
}

// Of bytes that nothing else will write, and that `owner` keeps alive. With no owner, a copy.
// That should be `in_parallel` only if the framework's own threads are not spinning for work.
class ForeignMemory {
 public:
  ForeignMemory(uintptr_t address, int64_t nbytes, py::handle owner, bool in_parallel) {
    auto* data = reinterpret_cast<std::byte*>(address);
    const TensorType type{DType::uint8, Shape{nbytes}};
    // Memory that is mapped from a file may start anywhere.
    if (!owner.is_none() && address % alignof(double) == 0) {
      const auto storage = std::make_shared<Storage>(data, nbytes, hold(owner));
      storage->exposed = false;
      bytes_ = {type, cpu::host_device(), storage, Layout{Dims{1}}};
      return;
    }
    bytes_ = cpu::allocate(type);
    const auto copy = [&](int64_t begin, int64_t end) {
      std::memcpy(host_data(bytes_) + begin, data + begin, end - begin);
    };
    in_parallel ? parallel_for(nbytes, kChunk, copy) : serial_for(nbytes, kChunk, copy);
  }

  // A copy in the recording's spill file, whose views are good only for its builder to keep.
  static std::optional<ForeignMemory> spilled(uintptr_t address, int64_t nbytes, Recording& in) {
    const auto extent = in.spill(reinterpret_cast<const std::byte*>(address), nbytes);
    if (!extent) return std::nullopt;
    return ForeignMemory({{DType::uint8, Shape{nbytes}}, cpu::host_device(), extent, {Dims{1}}});
  }

  py::object view(py::handle dtype, const std::vector<int64_t>& sizes,
                  const std::vector<int64_t>& strides, int64_t byte_offset) const {
    TensorType type{parse_dtype(dtype), checked_shape({sizes.data(), sizes.data() + sizes.size()})};
    if (type.shape.count() == 0) return wrap(cpu::allocate(type));
    const int64_t width = itemsize(type.dtype);
    int64_t last = byte_offset / width;
    for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * strides.at(axis);
    if (byte_offset < 0 || byte_offset % width || (last + 1) * width > bytes_.count()) {
      fail(ErrorKind::value, "the view does not lie within its memory");
    }
    Layout layout{Dims(strides.data(), strides.data() + sizes.size()), byte_offset / width};
    return wrap(
        Tensor(std::move(type), bytes_.device(), bytes_.value()->payload, std::move(layout)));
  }

  bool equals(uintptr_t address, int64_t offset, int64_t nbytes) const {
    if (Spill::holds(bytes_)) fail(ErrorKind::value, "it is not in memory");
    if (offset < 0 || nbytes < 0 || nbytes > bytes_.count() - offset) {
      fail(ErrorKind::value, "the bytes do not lie within its memory");
    }
    const auto* other = reinterpret_cast<const void*>(address);
    return std::memcmp(host_data(bytes_) + offset, other, nbytes) == 0;
  }

 private:
  explicit ForeignMemory(Tensor bytes) : bytes_(std::move(bytes)) {}

  Tensor bytes_;
};

}  // namespace

void bind_foreign_memory(py::module_& module) {
  module.def("checksum", &checksum);
  py::class_<ForeignMemory>(module, "ForeignMemory")
      .def(py::init<uintptr_t, int64_t, py::handle, bool>(), py::arg("address"), py::arg("nbytes"),
           py::arg("owner"), py::arg("in_parallel") = false)
      .def_static("spilled", &ForeignMemory::spilled)
      .def("equals", &ForeignMemory::equals)
      .def("view", &ForeignMemory::view);
}

}  // namespace wb::python
