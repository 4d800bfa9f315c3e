// Finds the devices that this machine's CUDA and OpenCL drivers offer.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "devices/device.h"

namespace wb::gpu {

struct Discovery {
  using Problems = std::vector<std::pair<std::string, std::string>>;

  std::vector<Device*> devices;
  Problems problems;  // For each driver that gave no device, its name and what is missing.
};

// Loads the drivers on its first call. Nothing is printed or raised if there are none.
const Discovery& discovery();
bool is_discovered();

}  // namespace wb::gpu
