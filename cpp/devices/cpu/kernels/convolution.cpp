// Convolutions as matrix products. The windows of a band of rows are unfolded into a patch matrix
// small enough to stay in the cache, and never for a whole batch.
#include <algorithm>
#include <climits>

#include "core/parallel.h"
#include "devices/cpu/blas.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/taps.h"

namespace wb::cpu {
namespace {

constexpr int64_t kPatchElements = 1 << 16, kMinPatchWidth = 256;

// The weight's gradient is summed in this many parts whatever the thread count, so that its bits
// do not depend on that.
constexpr int64_t kParts = 8;

// One group of one image is an item. Its input, result and weight are each contiguous.
template <Real T>
class Convolution {
 public:
  Convolution(AttrSpan attrs, const Tensor& x, const Tensor& weight, const Tensor& result)
      : taps_(attrs, x.shape(), weight.shape()[2], weight.shape()[3]),
        groups_(attrs[3].integer()),
        items_(x.shape()[0] * groups_),
        channels_(weight.shape()[1]),
        filters_(weight.shape()[0] / groups_),
        x_(host_data<T>(x)),
        weight_(host_data<T>(weight)),
        result_(host_data<T>(result)) {
    if (std::max({filters_, depth_, places_}) > INT_MAX) {
      fail(ErrorKind::value, "a filter or a plane of the result has over 2**31 elements");
    }
  }

  void write_result() const {
    parallel_for(items_ * bands_, grain_for(band_cost_), [&](int64_t begin, int64_t end) {
      const Tensor patches = allocate_patches();
      for (int64_t task = begin; task < end; ++task) {
        const Band band = band_of(task / bands_, task % bands_);
        unfold(band, host_data<T>(patches));
        gemm_(Blas::kRowMajor, Blas::kAsIs, Blas::kAsIs, filters_, band.places, depth_, 1,
              band.weight, depth_, host_data<T>(patches), band.places, 0, band.result, places_);
      }
    });
  }

  // Bands overlap in the image, so one thread takes all of an item's.
  void write_input() const {
    parallel_for(items_, grain_for(bands_ * band_cost_), [&](int64_t begin, int64_t end) {
      const Tensor patches = allocate_patches();
      for (int64_t item = begin; item < end; ++item) {
        std::fill_n(band_of(item, 0).x, channels_ * taps_.pixels(), 0);
        for (int64_t number = 0; number < bands_; ++number) {
          const Band band = band_of(item, number);
          gemm_(Blas::kRowMajor, Blas::kTransposed, Blas::kAsIs, depth_, band.places, filters_, 1,
                band.weight, depth_, band.result, places_, 0, host_data<T>(patches), band.places);
          walk(band, host_data<T>(patches), [](T& patch, T& pixel) { pixel += patch; });
        }
      }
    });
  }

  void write_weight() const {
    const int64_t steps = items_ / groups_ * bands_, parts = std::min(kParts, steps);
    const int64_t size = groups_ * filters_ * depth_;
    const Tensor partial_sums = allocate({dtype_of<T>(), {parts, size}});
    T* sums = host_data<T>(partial_sums);
    // In rounds, so that no task outlasts the patience of the stop button.
    const int64_t round = parts * grain_for(band_cost_ >> 12);
    for (int64_t start = 0; start < steps; start += round) {
      const int64_t stop = std::min(start + round, steps);
      const int64_t grain = grain_for(ceil_div(stop - start, parts) * band_cost_);
      parallel_for(parts * groups_, grain, [&](int64_t begin, int64_t end) {
        const Tensor patches = allocate_patches();
        for (int64_t task = begin; task < end; ++task) {
          for (int64_t step = start + task / groups_; step < stop; step += parts) {
            const Band band = band_of(step / bands_ * groups_ + task % groups_, step % bands_);
            unfold(band, host_data<T>(patches));
            gemm_(Blas::kRowMajor, Blas::kAsIs, Blas::kTransposed, filters_, depth_, band.places, 1,
                  band.result, places_, host_data<T>(patches), band.places, step >= parts,
                  sums + task * filters_ * depth_, depth_);
          }
        }
      });
    }
    std::copy_n(sums, size, weight_);
    for (int64_t part = 1; part < parts; ++part) {
      for (int64_t i = 0; i < size; ++i) weight_[i] += sums[part * size + i];
    }
  }

 private:
  // The rows [first, end) of an item's result.
  struct Band {
    int64_t first, end, places;
    T *x, *weight, *result;
  };

  Band band_of(int64_t item, int64_t number) const {
    const int64_t first = number * band_rows_, end = std::min(first + band_rows_, height_);
    return {first,
            end,
            (end - first) * width_,
            x_ + item * channels_ * taps_.pixels(),
            weight_ + item % groups_ * filters_ * depth_,
            result_ + item * filters_ * places_ + first * width_};
  }

  Tensor allocate_patches() const {
    return allocate({dtype_of<T>(), {depth_, band_rows_ * width_}});
  }

  // Pairs each element of the patch matrix with the pixel that it stands for.
  void walk(const Band& band, T* patches, const auto& pair) const {
    const int64_t places = band.places;
    for (int64_t channel = 0; channel < channels_; ++channel) {
      T *plane = band.x + channel * taps_.pixels(),
        *rows = patches + channel * taps_.count() * places;
      taps_.walk(band.first, band.end, [=](int64_t tap, int64_t place, int64_t pixel) {
        pair(rows[tap * places + place], plane[pixel]);
      });
    }
  }

  void unfold(const Band& band, T* patches) const {
    if (taps_.down.padding + taps_.across.padding > 0)
      std::fill_n(patches, depth_ * band.places, 0);
    walk(band, patches, [](T& patch, T& pixel) { patch = pixel; });
  }

  const Gemm<T> gemm_ = gemm_for<T>();
  const Taps taps_;
  const int64_t groups_, items_, channels_, filters_;
  const int64_t depth_ = channels_ * taps_.count();
  const int64_t height_ = taps_.down.places(), width_ = taps_.across.places(),
                places_ = taps_.places();
  const int64_t bands_wanted_ =
      ceil_div(places_, std::max(kPatchElements / depth_, kMinPatchWidth));
  const int64_t band_rows_ = ceil_div(height_, bands_wanted_),
                bands_ = ceil_div(height_, band_rows_);
  // In element operations, of which BLAS does about sixteen at once.
  const int64_t band_cost_ = depth_ * band_rows_ * width_ * (1 + filters_ / 16);
  T *const x_, *const weight_, *const result_;
};

enum class Written { result, input, weight };

template <Written written>
void convolution_kernel(const Call& call, const Tensor& out) {
  const Tensor first = contiguous(call.inputs[0]), second = contiguous(call.inputs[1]);
  if (first.count() == 0 || second.count() == 0 || out.count() == 0) {
    return void(std::fill_n(host_data(out), out.type().nbytes(), std::byte{0}));
  }
  visit(out.dtype(), [&]<Real T>() {
    if (written == Written::result) Convolution<T>(call.attrs, first, second, out).write_result();
    if (written == Written::input) Convolution<T>(call.attrs, out, second, first).write_input();
    if (written == Written::weight) Convolution<T>(call.attrs, second, out, first).write_weight();
  });
}

}  // namespace

const Kernels::Part convolution_kernels([](Kernels& table) {
  table["convolve"] = {.fill = convolution_kernel<Written::result>, .widens = true};
  table["convolve_to_input"] = {.fill = convolution_kernel<Written::input>, .widens = true};
  table["convolve_to_weight"] = {.fill = convolution_kernel<Written::weight>, .widens = true};
});

}  // namespace wb::cpu
