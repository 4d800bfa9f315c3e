#include "dispatch/spill.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "devices/cpu/cpu_device.h"
#include "devices/execute.h"
#include "ops/ops.h"

namespace wb {
namespace {

constexpr int64_t kDefaultLimit = int64_t{16} << 30;
constexpr int64_t kMaxSlack = 4;  // A smaller part of a payload is written without the rest.

int64_t spilled_total = 0;

// /tmp is often in memory, and /var/tmp is not.
int open_without_name() {
  const char* chosen = std::getenv("TMPDIR");
  std::string path = joined(chosen && *chosen ? chosen : "/var/tmp", "/workbench-XXXXXX");
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return descriptor;
}

// Either call may move fewer bytes than it was asked to.
bool transfer_all(auto call, int descriptor, auto* data, int64_t nbytes, int64_t offset) {
  for (int64_t done = 0; done < nbytes;) {
    const ssize_t moved = call(descriptor, data + done, nbytes - done, offset + done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(moved, 0);
  }
  return true;
}

}  // namespace

struct SpillFile::Extent final : Payload {
  Extent(std::weak_ptr<SpillFile> file, int64_t offset, int64_t size)
      : file(std::move(file)), offset(offset), size(size) {}
  int64_t nbytes() const override { return size; }

  const std::weak_ptr<SpillFile> file;
  const int64_t offset, size;
};

int64_t SpillFile::limit() {
  const char* text = std::getenv("WORKBENCH_SPILL_BYTES");
  if (!text || !*text) return kDefaultLimit;
  int64_t bytes = -1;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), bytes);
  if (*end || error != std::errc() || bytes < 0) {
    fail(ErrorKind::value, "WORKBENCH_SPILL_BYTES is a whole number of bytes, not '", text, "'");
  }
  return bytes;
}

int64_t SpillFile::total_bytes() { return spilled_total; }

SpillFile::~SpillFile() {
  spilled_total -= size_;
  if (descriptor_ >= 0) close(descriptor_);
}

bool SpillFile::has_room_for(int64_t nbytes) {
  if (nbytes > limit() - spilled_total) return false;
  if (descriptor_ < 0) descriptor_ = open_without_name(), writer_ = getpid();
  // A forked child would write over what its parent adds.
  if (descriptor_ < 0 || writer_ != getpid()) return false;
  // The user's own files must still fit, so at least as much stays free as is taken.
  struct statvfs disk;
  return fstatvfs(descriptor_, &disk) == 0 &&
         static_cast<int64_t>(disk.f_bavail * disk.f_frsize) >= spilled_total + 2 * nbytes;
}

std::shared_ptr<Payload> SpillFile::write(const std::byte* data, int64_t nbytes) {
  if (!has_room_for(nbytes)) return nullptr;
  if (!transfer_all(pwrite, descriptor_, data, nbytes, size_)) {
    std::ignore = ftruncate(descriptor_, size_);
    return nullptr;
  }
  spilled_total += nbytes;
  return std::make_shared<Extent>(weak_from_this(), std::exchange(size_, size_ + nbytes), nbytes);
}

Tensor SpillFile::write(const Tensor& x) {
  const auto known = written_.find(&x.payload());
  if (known != written_.end() && !known->second.witness.expired()) {
    known->second.witness = x.value();
    return {x.type(), x.device(), known->second.extent, x.layout()};
  }
  if (!has_room_for(std::min(x.type().nbytes(), x.payload().nbytes()))) return {};
  Tensor host = x.device().to_host(x);
  if (host.payload().nbytes() > kMaxSlack * x.type().nbytes()) {
    host = execute({ops::copy, {&host, 1}, {}})[0];
  }
  const auto& storage = static_cast<const Storage&>(host.payload());
  const std::shared_ptr<Payload> extent = write(storage.data(), storage.nbytes());
  if (!extent) return {};
  extent->unplaced = x.payload().unplaced;
  if (&storage == &x.payload() && !storage.exposed) written_[&storage] = {x.value(), extent};
  return {x.type(), x.device(), extent, host.layout()};
}

bool SpillFile::is_spilled(const Tensor& x) { return dynamic_cast<const Extent*>(&x.payload()); }

Tensor SpillFile::read(const Tensor& spilled) {
  const auto& extent = static_cast<const Extent&>(spilled.payload());
  const std::shared_ptr<SpillFile> file = extent.file.lock();
  if (!file) return {};
  const auto storage = std::make_shared<Storage>(extent.size);
  if (!transfer_all(pread, file->descriptor_, storage->data(), extent.size, extent.offset)) {
    fail(ErrorKind::runtime, "a recorded value cannot be read back from its temporary file");
  }
  storage->unplaced = extent.unplaced;
  const Tensor host(spilled.type(), cpu::host_device(), storage, spilled.layout());
  return &spilled.device() == &host.device() ? host : spilled.device().adopt(host);
}

}  // namespace wb
