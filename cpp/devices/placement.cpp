#include "devices/placement.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <string>

#include "devices/gpu/drivers/discovery.h"
#include "devices/parallel_device.h"
#include "devices/remote_device.h"

namespace wb {

constinit thread_local Placement placement;
constinit bool several_devices = false;

namespace {

constexpr int64_t kMaxLogicalCpus = 64;

// Guarded by the host's lock. No device is ever freed, since values may outlive everything.
std::vector<Device*>& listed_cpus() {
  static auto& cpus = *new std::vector<Device*>{&cpu::host_device()};
  return cpus;
}

auto& custom_devices = *new std::map<std::string, Device*>;
auto& remote_devices = *new std::vector<RemoteDevice*>;

Device& find_remote_device(std::string name, std::string_view given) {
  if (name.find('/') == std::string::npos) name += "/cpu";
  if (name.find(':', name.find('/')) == std::string::npos) name += ":0";
  std::string known;
  for (RemoteDevice* device : remote_devices) {
    if (device->name() == name) return *device;
    if (device->is_listed) known += (known.empty() ? "" : ", ") + device->name();
  }
  fail(ErrorKind::value, "there is no device named '", given, "'; ",
       known.empty() ? "wb.cluster.connect() adds workers" : "the workers have: " + known);
}

class AbsentDevice final : public Device {
 public:
  explicit AbsentDevice(std::string name)
      : Device(std::move(name), Kind::absent, "a device of another process") {}

  Tensors execute(const Call&, Types&&) override { refuse(); }
  Tensor to_host(const Tensor&) override { refuse(); }
  Tensor from_host(const Tensor&) override { refuse(); }
  int64_t live_bytes() const override { return 0; }

 private:
  [[noreturn]] void refuse() const { fail(ErrorKind::runtime, name(), " is ", description); }
};

}  // namespace

std::vector<Device*> devices() {
  gpu::discover();
  return known_devices();
}

std::vector<Device*> known_devices() {
  std::vector<Device*> all = listed_cpus();
  for (Device* device : gpu::discovered().devices) all.push_back(device);
  for (const auto& [name, device] : custom_devices) all.push_back(device);
  for (RemoteDevice* device : remote_devices) {
    if (device->is_listed) all.push_back(device);
  }
  return all;
}

void set_logical_cpus(int64_t count) {
  if (count < 1 || count > kMaxLogicalCpus) {
    fail(ErrorKind::value, "the count must be from 1 to ", kMaxLogicalCpus, ", not ", count);
  }
  listed_cpus().resize(count);
  for (int i = 1; i < count; ++i) listed_cpus()[i] = &cpu::logical_device(i);
}

void add_custom_device(Device& device) { custom_devices[device.name()] = &device; }

void add_remote_device(RemoteDevice& device) {
  std::erase_if(remote_devices, [&](const Device* old) { return old->name() == device.name(); });
  remote_devices.push_back(&device);
}

void synchronize_devices() {
  // A copy, since another thread may connect during a wait.
  for (Device* device : std::vector(remote_devices)) device->synchronize();
  for (Device* device : gpu::discovered().devices) device->synchronize();
}

Device& find_device(std::string_view given) {
  std::string name(given);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.find(':') == std::string::npos) name += ":0";
  if (name.starts_with("worker:")) return find_remote_device(name, given);
  if (custom_devices.contains(name)) return *custom_devices[name];
  for (Device* device : ParallelDevice::all()) {
    if (device->name() == name) return *device;
  }

  const bool is_cpu = name.starts_with("cpu:");  // Then there is no need to load any driver.
  int gpus = 0;
  std::string known;
  for (Device* device : is_cpu ? listed_cpus() : devices()) {
    if (device->name() == name) return *device;
    if (device->kind == Device::Kind::gpu && name == "gpu:" + std::to_string(gpus++))
      return *device;
    known += (known.empty() ? "" : ", ") + device->name();
  }
  std::string hint;
  if (is_cpu) hint = ". wb.set_logical_cpus makes more";
  const bool wants_gpu = name.starts_with("gpu:") && gpus == 0;
  for (const auto& [driver, problem] : gpu::discovered().problems) {
    if (wants_gpu || name.starts_with(driver + ":")) hint += ". " + problem;
  }
  fail(ErrorKind::value, "there is no device named '", given, "'; the ",
       is_cpu ? "CPUs" : "devices", " are: ", known, hint);
}

Device& absent_device(std::string_view name) {
  static auto& all = *new std::map<std::string, AbsentDevice, std::less<>>;
  return all.try_emplace(std::string(name), std::string(name)).first->second;
}

Device* device_of(const Op* op, TensorSpan inputs) {
  Device* first = nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool stays = op && i < op->operands.size() && op->operands[i].read_by_host;
    if (stays || is_unplaced(inputs[i])) continue;
    Device& device = inputs[i].device();
    if (device.kind == Device::Kind::parallel) return &device;
    if (!first || (first->kind == Device::Kind::host && device.kind != first->kind))
      first = &device;
  }
  return first;
}

Device& place_among_several(const Call& call) {
  Device* device = device_of(&call.op, call.inputs);
  // An op with a kernel of its own may have inputs elsewhere: a copy belongs to its destination.
  if (device && (!call.op.kernel || !placement.device || device->kind == Device::Kind::parallel)) {
    return *device;
  }
  return placement.device ? *placement.device : cpu::host_device();
}

}  // namespace wb
