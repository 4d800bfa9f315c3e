// OpenCL, for other makers' GPUs and for running the kernels on a CPU.
#include "core/clock.h"
#include "devices/gpu/drivers/driver.h"
#include "devices/gpu/drivers/library.h"
#include "devices/gpu/drivers/opencl_api.h"

namespace wb::gpu {
namespace {

WB_OPENCL_CONSTANTS(WB_CONSTANT)

constexpr const char* kOptions = "-cl-std=CL1.2 -w";

struct OpenCl : Library {
  OpenCl()
      : Library({"libOpenCL.so.1", "/System/Library/Frameworks/OpenCL.framework/OpenCL"},
                "OpenCL needs a driver, and libOpenCL.so.1 was not found") {}
  WB_OPENCL_FUNCTIONS(WB_FUNCTION)
};

constexpr auto& cl = instance_of<OpenCl>;

bool is_out_of_memory(int status) {
  return status == kAllocationFailed || status == kOutOfHostMemory || status == kBufferTooLarge;
}

void check(int status, const char* doing) {
  if (status == 0) return;
  fail(is_out_of_memory(status) ? ErrorKind::memory : ErrorKind::runtime, "OpenCL gave error ",
       status, " in ", doing);
}

// For the functions that return an object and take the status last.
void* created(const char* what, auto create, auto... arguments) {
  int status = 0;
  void* object = create(arguments..., &status);
  check(status, what);
  return object;
}

// For the queries that are asked for a size and then for that many bytes.
std::string text_from(auto query, auto... subject) {
  size_t size = 0;
  check(query(subject..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(subject..., size, text.data(), nullptr), "a query");
  return text.c_str();
}

template <class T>
T number_from(auto query, auto... subject) {
  T number{};
  check(query(subject..., sizeof(number), &number, nullptr), "a query");
  return number;
}

bool is_complete(void* queue, void* event) {
  check(cl().clFlush(queue), "waiting");
  const int status = number_from<int>(cl().clGetEventInfo, event, kEventStatus);
  check(std::min(status, 0), "a kernel");
  return status == kComplete;
}

class OpenClMarker final : public Marker {
 public:
  // `when` is the one of its times that it stands for.
  OpenClMarker(void* queue, int when) : queue_(queue), when_(when) {
    check(cl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event_), "marking the queue");
  }
  OpenClMarker(const OpenClMarker&) = delete;
  ~OpenClMarker() override {
    if (!is_forked) cl().clReleaseEvent(event_);
  }

  bool is_reached() const override { return is_complete(queue_, event_); }
  int64_t ns_since(const Marker& earlier) const override {
    return time() - static_cast<const OpenClMarker&>(earlier).time();
  }

 private:
  int64_t time() const { return number_from<int64_t>(cl().clGetEventProfilingInfo, event_, when_); }

  void* const queue_;
  const int when_;
  void* event_ = nullptr;
};

class OpenClDriver final : public Driver {
 public:
  explicit OpenClDriver(void* device) : device_(device) {
    const auto text = [&](int what) { return text_from(cl().clGetDeviceInfo, device, what); };
    const auto type = number_from<uint64_t>(cl().clGetDeviceInfo, device, kType);
    properties = {.dialect = Dialect::opencl,
                  .description = text(kName) + (type & kCpuType ? ", a CPU" : ""),
                  .compiler = joined(text(kName), text(kVersion), text(kDriverVersion), kOptions),
                  .memory_bytes = number_from<int64_t>(cl().clGetDeviceInfo, device, kMemoryBytes),
                  .is_gpu = (type & kGpuType) && !(type & kCpuType),
                  .has_double = text(kExtensions).find("cl_khr_fp64") != std::string::npos};
  }

  Address allocate(int64_t nbytes) override {
    int status = 0;
    Address block = cl().clCreateBuffer(context(), kReadAndWrite, nbytes, nullptr, &status);
    if (is_out_of_memory(status) || status == kOutOfResources) return nullptr;
    check(status, "allocating");
    return block;
  }

  void release(Address block) override { check(cl().clReleaseMemObject(block), "freeing"); }

  void write(Address to, const void* from, int64_t nbytes) override {
    check(cl().clEnqueueWriteBuffer(queue_, to, true, 0, nbytes, from, 0, nullptr, nullptr),
          "copying to the device");
  }

  void read(void* to, Address from, int64_t offset, int64_t nbytes) override {
    check(cl().clEnqueueReadBuffer(queue_, from, true, offset, nbytes, to, 0, nullptr, nullptr),
          "copying from the device");
  }

  std::string compile(const std::string& source) override {
    const char* text = source.c_str();
    const Program program =
        built(created("compiling", cl().clCreateProgramWithSource, context(), 1, &text, nullptr));
    std::string binary(number_from<size_t>(cl().clGetProgramInfo, program.get(), kBinarySizes), 0);
    char* bytes = binary.data();
    check(cl().clGetProgramInfo(program.get(), kBinaries, sizeof(bytes), &bytes, nullptr),
          "compiling");
    return binary;
  }

  Function load(const std::string& binary) override {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const Program program = built(created("loading a kernel", cl().clCreateProgramWithBinary,
                                          context(), 1, &device_, &size, &bytes, nullptr));
    return created("loading a kernel", cl().clCreateKernel, program.get(), "run");
  }

  void launch(Function function, int64_t groups, std::span<const Argument> arguments) override {
    for (size_t i = 0; i < arguments.size(); ++i) {
      check(cl().clSetKernelArg(function, i, arguments[i].size, arguments[i].bytes), "a launch");
    }
    const size_t group = kGroupSize, threads = groups * group;
    void* event = nullptr;
    check(cl().clEnqueueNDRangeKernel(queue_, function, 1, nullptr, &threads, &group, 0, nullptr,
                                      &event),
          "a launch");
    if (void* earlier = std::exchange(latest_, event)) {
      check(cl().clReleaseEvent(earlier), "a launch");
    }
  }

  bool is_idle() override { return !latest_ || is_complete(queue_, latest_); }

  std::unique_ptr<Marker> mark() override {
    return std::make_unique<OpenClMarker>(queue(), kWhenEnded);
  }

  ClockSample now() override {
    void* const started = queue();
    const int64_t host_ns = now_ns();
    return {std::make_unique<OpenClMarker>(started, kWhenQueued), host_ns};
  }

 private:
  using Program = std::shared_ptr<void>;

  Program built(void* created) {
    const Program program(created, cl().clReleaseProgram);
    if (const int status = cl().clBuildProgram(created, 1, &device_, kOptions, nullptr, nullptr)) {
      fail(ErrorKind::runtime, "OpenCL gave error ", status, " in compiling:\n",
           text_from(cl().clGetProgramBuildInfo, created, device_, kBuildLog));
    }
    return program;
  }

  void* queue() { return context(), queue_; }

  void* context() {
    if (queue_) return context_;
    context_ = created("starting", cl().clCreateContext, nullptr, 1, &device_, nullptr, nullptr);
    queue_ = created("starting", cl().clCreateCommandQueue, context_, device_, kProfiling);
    return context_;
  }

  void* const device_;
  void *context_ = nullptr, *queue_ = nullptr;
  void* latest_ = nullptr;  // The event of the last launch.
};

}  // namespace

std::vector<std::unique_ptr<Driver>> opencl_drivers() {
  constexpr unsigned kMax = 32;
  void *platforms[kMax], *devices[kMax];
  unsigned platform_count = 0, device_count = 0;
  if (cl().clGetPlatformIDs(kMax, platforms, &platform_count) != 0) platform_count = 0;

  std::vector<std::unique_ptr<Driver>> drivers;
  for (void* platform : std::span(platforms, std::min(platform_count, kMax))) {
    const int status = cl().clGetDeviceIDs(platform, kCpuType | kGpuType | kAcceleratorType, kMax,
                                           devices, &device_count);
    if (status == kNoDevice) continue;
    check(status, "listing devices");
    for (void* device : std::span(devices, std::min(device_count, kMax))) {
      if (number_from<size_t>(cl().clGetDeviceInfo, device, kLargestGroup) < kGroupSize) continue;
      drivers.push_back(std::make_unique<OpenClDriver>(device));
    }
  }
  if (drivers.empty()) fail(ErrorKind::runtime, "OpenCL lists no device");
  return drivers;
}

}  // namespace wb::gpu
