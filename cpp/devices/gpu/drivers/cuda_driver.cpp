// CUDA through its driver API, on the device's primary context and default stream. PyTorch uses
// the same two, so its work and ours are in order.
#include <atomic>
#include <climits>
#include <optional>

#include "core/clock.h"
#include "devices/gpu/drivers/cuda_api.h"
#include "devices/gpu/drivers/driver.h"
#include "devices/gpu/drivers/library.h"
#include "devices/gpu/drivers/nvrtc.h"
#include "devices/strided.h"

namespace wb::gpu {
namespace {

WB_CUDA_CONSTANTS(WB_CONSTANT)
WB_CUBLAS_CONSTANTS(WB_CONSTANT)

struct Cuda : Library {
  Cuda()
      : Library({"libcuda.so.1"}, "CUDA needs NVIDIA's driver, and libcuda.so.1 was not found") {}
  WB_CUDA_FUNCTIONS(WB_FUNCTION)
};

struct Cublas : Library {
  Cublas()
      : Library({"libcublas.so.12", "libcublas.so.13"},
                "CUDA needs cuBLAS: install the extra [cuda], or put a CUDA "
                "toolkit's libraries on LD_LIBRARY_PATH") {}
  WB_CUBLAS_FUNCTIONS(WB_FUNCTION)
};

constexpr auto& cuda = instance_of<Cuda>;
constexpr auto& cublas = instance_of<Cublas>;

void check(int status) {
  if (status == 0) return;
  const char* text = nullptr;
  if (cuda().cuGetErrorString(status, &text) != 0) text = "unknown error";
  fail(status == kOutOfMemory ? ErrorKind::memory : ErrorKind::runtime, "CUDA says: ", text);
}

void check_cublas(int status) {
  if (status == 0) return;
  fail(status == kCublasOutOfMemory ? ErrorKind::memory : ErrorKind::runtime,
       "cuBLAS says: ", cublas().cublasGetStatusString(status));
}

// Makes a context this thread's for a while. The one before is put back, since it is what CUDA's
// runtime, and so PyTorch, takes for the current device.
class ContextGuard {
 public:
  explicit ContextGuard(void* context) { check(cuda().cuCtxPushCurrent_v2(context)); }
  ContextGuard(const ContextGuard&) = delete;
  // It fails only once the driver has, which the next call reports.
  ~ContextGuard() {
    void* ours = nullptr;
    cuda().cuCtxPopCurrent_v2(&ours);
  }

  const Cuda* operator->() const { return &cuda(); }
};

bool is_ready(int status) {
  if (status != kNotReady) check(status);
  return status == 0;
}

class CudaMarker final : public Marker {
 public:
  CudaMarker(void* context, void* stream) : context_(context) {
    const ContextGuard api(context);
    void* event = nullptr;
    check(api->cuEventCreate(&event, 0));
    event_.reset(event);
    check(api->cuEventRecord(event, stream));
  }

  bool is_reached() const override {
    return is_ready(ContextGuard(context_)->cuEventQuery(handle()));
  }

  int64_t ns_since(const Marker& earlier) const override {
    float milliseconds = 0;
    check(ContextGuard(context_)->cuEventElapsedTime(
        &milliseconds, static_cast<const CudaMarker&>(earlier).handle(), handle()));
    return static_cast<int64_t>(milliseconds * 1e6);
  }

  void* handle() const { return event_.get(); }

 private:
  struct Destroy {
    void operator()(void* event) const {
      if (!is_forked) cuda().cuEventDestroy_v2(event);
    }
  };

  void* const context_;
  std::unique_ptr<void, Destroy> event_;
};

unsigned long long number(Address address) { return reinterpret_cast<uintptr_t>(address); }

std::optional<int> blas_type(DType dtype) {
  if (kind_of(dtype) != Kind::floating) return std::nullopt;
  if (is_half(dtype)) return dtype == DType::float16 ? kFloat16 : kBFloat16;
  return dtype == DType::float32 ? kFloat32 : kFloat64;
}

// cuBLAS counts down columns, so it sees a row-major matrix as its transpose.
struct BlasMatrix {
  int operation, leading;

  static std::optional<BlasMatrix> of(const MatmulArguments::Operand& x, int64_t rows,
                                      int64_t columns) {
    const auto layout = strided::blas_layout(rows, columns, x.row_stride, x.column_stride);
    if (!layout || layout->leading > INT_MAX || x.batch_stride < 0) return std::nullopt;
    return {{layout->is_transposed ? kTransposed : kAsItIs, static_cast<int>(layout->leading)}};
  }
};

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(int ordinal) {
    check(cuda().cuDeviceGet(&device_, ordinal));
    char name[256] = {};
    size_t memory = 0;
    int major = 0, minor = 0;
    check(cuda().cuDeviceGetName(name, sizeof(name) - 1, device_));
    check(cuda().cuDeviceTotalMem_v2(&memory, device_));
    check(cuda().cuDeviceGetAttribute(&major, kMajorCapability, device_));
    check(cuda().cuDeviceGetAttribute(&minor, kMinorCapability, device_));
    capability_ = 10 * major + minor;
    properties = {.dialect = Dialect::cuda,
                  .description = name,
                  .compiler = joined("NVRTC ", nvrtc::version(), " for sm_", capability_, " ",
                                     nvrtc::kOption),
                  .memory_bytes = static_cast<int64_t>(memory),
                  .is_gpu = true,
                  .has_double = true};
  }

  Address allocate(int64_t nbytes) override {
    unsigned long long block = 0;
    const int status = entered()->cuMemAlloc_v2(&block, nbytes);
    if (status == kOutOfMemory) return nullptr;
    check(status);
    return reinterpret_cast<Address>(block);
  }

  void release(Address block) override { check(entered()->cuMemFree_v2(number(block))); }

  void write(Address to, const void* from, int64_t nbytes) override {
    check(entered()->cuMemcpyHtoD_v2(number(to), from, nbytes));
  }

  void read(void* to, Address from, int64_t offset, int64_t nbytes) override {
    check(entered()->cuMemcpyDtoH_v2(to, number(from) + offset, nbytes));
  }

  std::string compile(const std::string& source) override {
    return nvrtc::compile(source, capability_);
  }

  Function load(const std::string& binary) override {
    void *module = nullptr, *function = nullptr;
    const ContextGuard api = entered();
    check(api->cuModuleLoadData(&module, binary.data()));
    check(api->cuModuleGetFunction(&function, module, "run"));
    return function;
  }

  void launch(Function function, int64_t groups, std::span<const Argument> arguments) override {
    if (groups > INT_MAX) fail(ErrorKind::value, "it needs more threads than CUDA can launch");
    SmallVector<void*, 24> pointers;
    for (const Argument& argument : arguments)
      pointers.push_back(const_cast<void*>(argument.bytes));
    check(entered()->cuLaunchKernel(function, groups, 1, 1, kGroupSize, 1, 1, 0, nullptr,
                                    pointers.data(), nullptr));
  }

  bool multiply(const MatmulArguments& product) override {
    const auto& [dtype, batch, m, n, k, left, right, out] = product;
    const auto type = blas_type(dtype);
    const auto a = BlasMatrix::of(left, m, k), b = BlasMatrix::of(right, k, n);
    if (!type || !a || !b || std::max({batch, m, n, k}) > INT_MAX) return false;

    const ContextGuard inside = entered();
    const auto start = [size = itemsize(dtype)](const MatmulArguments::Operand& x) {
      return static_cast<const std::byte*>(x.address) + x.offset * size;
    };
    static constexpr float kSingles[] = {0, 1};
    static constexpr double kDoubles[] = {0, 1};
    const bool is_double = dtype == DType::float64;
    const auto scalar = [&](int x) { return is_double ? (const void*)&kDoubles[x] : &kSingles[x]; };
    // The transpose of the product is that of the right operand times that of the left.
    const int status = cublas().cublasGemmStridedBatchedEx(
        blas(), b->operation, a->operation, n, m, k, scalar(1), start(right), *type, b->leading,
        right.batch_stride, start(left), *type, a->leading, left.batch_stride, scalar(0), out,
        *type, n, m * n, batch, is_double ? kComputeIn64 : kComputeIn32, kDefaultAlgorithm);
    if (status == kNotSupported || status == kGpuTooOld) return false;  // As bfloat16 can be.
    check_cublas(status);
    return true;
  }

  bool is_idle() override { return !context_ || is_ready(entered()->cuStreamQuery(nullptr)); }

  std::unique_ptr<Marker> mark() override {
    return std::make_unique<CudaMarker>(context(), nullptr);
  }

  // On a stream that has nothing else to do.
  ClockSample now() override {
    const ContextGuard api = entered();
    if (!idle_stream_) check(api->cuStreamCreate(&idle_stream_, kIndependent));
    auto event = std::make_unique<CudaMarker>(context_, idle_stream_);
    check(api->cuEventSynchronize(event->handle()));
    return {std::move(event), now_ns()};
  }

  void make_stream_wait(uintptr_t stream) override {
    const CudaMarker done(context(), nullptr);
    check(entered()->cuStreamWaitEvent(reinterpret_cast<void*>(stream), done.handle(), 0));
  }

  void finish() override {
    if (context_) check(entered()->cuCtxSynchronize());
  }

 private:
  // A context takes time and memory, so a device that is only listed gets none.
  void* context() {
    if (!context_) {
      void* retained = nullptr;
      check(cuda().cuDevicePrimaryCtxRetain(&retained, device_));
      context_ = retained;
    }
    return context_;
  }

  ContextGuard entered() { return ContextGuard(context()); }

  void* blas() {
    if (blas_) return blas_;
    void* handle = nullptr;
    check_cublas(cublas().cublasCreate_v2(&handle));
    // Otherwise the parts of a long sum of 16-bit floats may be added in 16 bits.
    check_cublas(cublas().cublasSetMathMode(handle, kFullPrecisionSums));
    return blas_ = handle;
  }

  int device_ = 0, capability_ = 0;
  std::atomic<void*> context_ = nullptr;
  void *blas_ = nullptr, *idle_stream_ = nullptr;
};

}  // namespace

std::vector<std::unique_ptr<Driver>> cuda_drivers() {
  check(cuda().cuInit(0));
  int count = 0, newest = 0;
  check(cuda().cuDeviceGetCount(&count));
  if (count == 0) fail(ErrorKind::runtime, "NVIDIA's driver lists no GPU");
  check(cuda().cuDriverGetVersion(&newest));
  if (const nvrtc::Version version = nvrtc::version(); version.major > newest / 1000) {
    fail(ErrorKind::runtime, "NVIDIA's driver runs CUDA ", newest / 1000,
         ", which is too old for NVRTC ", version);
  }
  std::vector<std::unique_ptr<Driver>> drivers;
  for (int i = 0; i < count; ++i) drivers.push_back(std::make_unique<CudaDriver>(i));
  return drivers;
}

}  // namespace wb::gpu
