#include "devices/gpu/drivers/discovery.h"

#include "devices/gpu/gpu_device.h"

namespace wb::gpu {
namespace {

Discovery& found = *new Discovery;

void look_for(const std::string& kind, decltype(cuda_drivers) drivers) {
  try {
    int number = 0, gpus = 0;
    for (std::unique_ptr<Driver>& driver : drivers()) {
      gpus += driver->properties.is_gpu;
      found.devices.push_back(new GpuDevice(joined(kind, ":", number++), std::move(driver)));
    }
    if (gpus == 0) found.problems.emplace_back(kind, "OpenCL's devices here are not GPUs");
  } catch (const Error& error) {
    found.problems.emplace_back(kind, error.what());
  }
}

}  // namespace

void discover() {
  static bool has_looked = false;
  if (std::exchange(has_looked, true)) return;
  look_for("cuda", cuda_drivers);
  look_for("opencl", opencl_drivers);
}

const Discovery& discovered() { return found; }

}  // namespace wb::gpu
