#include "devices/gpu/drivers/discovery.h"

#include "devices/gpu/gpu_device.h"

namespace wb::gpu {
namespace {

const Discovery* found = nullptr;

void look_for(const std::string& kind, decltype(cuda_drivers) drivers, Discovery& into) {
  try {
    int number = 0, gpus = 0;
    for (std::unique_ptr<Driver>& driver : drivers()) {
      gpus += driver->properties.is_gpu;
      into.devices.push_back(new GpuDevice(joined(kind, ":", number++), std::move(driver)));
    }
    if (gpus == 0) into.problems.emplace_back(kind, "OpenCL's devices here are not GPUs");
  } catch (const Error& error) {
    into.problems.emplace_back(kind, error.what());
  }
}

}  // namespace

const Discovery& discovery() {
  if (found) return *found;
  auto* all = new Discovery;
  look_for("cuda", cuda_drivers, *all);
  look_for("opencl", opencl_drivers, *all);
  return *(found = all);
}

bool is_discovered() { return found != nullptr; }

}  // namespace wb::gpu
