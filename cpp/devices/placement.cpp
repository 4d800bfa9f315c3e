#include "devices/placement.h"

#include <string>

#include "devices/cpu/cpu_device.h"

namespace wb {

std::span<Device* const> devices() {
  static Device* const all[] = {&cpu::host_device()};
  return all;
}

Device& default_device() { return cpu::host_device(); }

Device& find_device(std::string_view name) {
  std::string known;
  for (Device* device : devices()) {
    if (device->name() == name || device->name() == std::string(name) + ":0") return *device;
    known += (known.empty() ? "" : ", ") + device->name();
  }
  fail(ErrorKind::value, "there is no device named '", name, "'; the devices are: ", known);
}

}  // namespace wb
