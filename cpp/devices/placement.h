// The devices of this process, and each thread's choice among them.
#pragma once

#include <string_view>
#include <vector>

#include "devices/cpu/cpu_device.h"
#include "devices/device.h"

namespace wb {

class RemoteDevice;

// The first call looks for drivers.
std::vector<Device*> devices();
// The same, but without the drivers' if nobody has looked for them yet.
std::vector<Device*> known_devices();
void set_logical_cpus(int64_t count);
// Each takes the place of any that has its name.
void add_custom_device(Device& device);
void add_remote_device(RemoteDevice& device);
void synchronize_devices();

// Accepts a full name ("cpu:0"), a kind alone ("cpu"), "gpu" and "gpu:1" for real GPUs, or a worker
// alone ("worker:1") for its CPU.
Device& find_device(std::string_view name);
// For a recording that is being loaded: it has the name, and can hold nothing.
Device& absent_device(std::string_view name);

struct Placement {
  enum class Copies { silent, warn, error };

  Device* device = nullptr;  // Where every op runs. If null, each runs where its inputs are.
  Copies copies = Copies::silent;
  bool soft = true;  // Whether an op with no kernel on its device runs on the CPU.
  bool asynchronous = false;
};

extern constinit thread_local Placement placement;

// False until a device other than cpu:0, or a queue, is asked for. Until then no op spends any time
// on placement.
extern constinit bool several_devices;

// Whether it is Python data that any device may take without a copy being asked for.
inline bool is_unplaced(const Tensor& x) {
  return x.payload().unplaced && &x.device() == &cpu::host_device();
}

// Of the inputs that have a device, the first that is parallel, or else the first that is not a
// CPU, or else the first. Null if none.
Device* device_of(const Op* op, TensorSpan inputs);

// Where a primitive runs, once its inputs are together.
Device& place_among_several(const Call& call);
inline Device& place(const Call& call) {
  return several_devices ? place_among_several(call) : cpu::host_device();
}

}  // namespace wb
