// Finds the devices that this machine's CUDA and OpenCL drivers offer.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "devices/device.h"

namespace wb::gpu {

struct Discovery {
  std::vector<Device*> devices;
  // For each driver that gave no device, its name and what is missing.
  std::vector<std::pair<std::string, std::string>> problems;
};

// Loads the drivers on its first call. Nothing is printed or raised if there are none.
void discover();
// Empty until then.
const Discovery& discovered();

}  // namespace wb::gpu
