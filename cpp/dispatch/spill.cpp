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
constexpr int64_t kFilesAtTheLimit = 64;
constexpr int64_t kMaxSlack = 4;  // A smaller part of a payload is written without the rest.

std::atomic<int64_t> bytes_on_disk;

// Either call may move fewer bytes than it was asked to.
bool transfer_all(auto call, int descriptor, auto* data, int64_t nbytes, int64_t offset) {
  for (int64_t done = 0; done < nbytes;) {
    const ssize_t moved = call(descriptor, data + done, nbytes - done, offset + done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(moved, 0);
  }
  return true;
}

// It has no name and only its owner may read it, so the system removes it however the process ends.
// It is only ever added to, so a forked child can go on reading it.
struct SpillFile {
  explicit SpillFile(std::string folder) : folder(std::move(folder)) {
    std::string path = this->folder + "/workbench-XXXXXX";
    descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(path.c_str());
  }
  SpillFile(const SpillFile&) = delete;
  ~SpillFile() {
    bytes_on_disk -= size;
    if (descriptor >= 0) close(descriptor);
  }

  const std::string folder;
  const pid_t writer = getpid();
  int descriptor;
  int64_t size = 0;
};

// A file goes with the last of its extents.
struct Extent final : Payload {
  Extent(std::shared_ptr<SpillFile> file, int64_t size, std::shared_ptr<std::atomic<int64_t>> tally)
      : file(std::move(file)), offset(this->file->size), size(size), tally(std::move(tally)) {
    this->file->size += size, bytes_on_disk += size, *this->tally += size;
  }
  ~Extent() override { *tally -= size; }
  int64_t nbytes() const override { return size; }

  const std::shared_ptr<SpillFile> file;
  const int64_t offset, size;
  const std::shared_ptr<std::atomic<int64_t>> tally;
};

std::shared_ptr<SpillFile> file_with_room_for(int64_t nbytes) {
  static auto& latest = *new std::weak_ptr<SpillFile>;
  if (nbytes > Spill::limit() - bytes_on_disk) return nullptr;
  const char* chosen = std::getenv("TMPDIR");
  const char* folder = chosen && *chosen ? chosen : "/var/tmp";  // /tmp is often in memory.
  std::shared_ptr<SpillFile> file = latest.lock();
  if (!file || file->size > Spill::limit() / kFilesAtTheLimit || file->writer != getpid() ||
      file->folder != folder) {
    latest = file = std::make_shared<SpillFile>(folder);
  }
  // The user's own files must still fit, so at least as much stays free as is taken.
  struct statvfs disk;
  if (fstatvfs(file->descriptor, &disk) != 0) return nullptr;
  const auto free = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
  return free >= bytes_on_disk + 2 * nbytes ? file : nullptr;
}

}  // namespace

int64_t Spill::limit() {
  const char* text = std::getenv("WORKBENCH_SPILL_BYTES");
  if (!text || !*text) return kDefaultLimit;
  int64_t bytes = -1;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), bytes);
  if (*end || error != std::errc() || bytes < 0) {
    fail(ErrorKind::value, "WORKBENCH_SPILL_BYTES is a whole number of bytes, not '", text, "'");
  }
  return bytes;
}

int64_t Spill::total_bytes() { return bytes_on_disk; }

std::shared_ptr<Payload> Spill::write(const std::byte* data, int64_t nbytes) {
  const std::shared_ptr<SpillFile> file = file_with_room_for(nbytes);
  if (!file) return nullptr;
  if (!transfer_all(pwrite, file->descriptor, data, nbytes, file->size)) {
    std::ignore = ftruncate(file->descriptor, file->size);
    return nullptr;
  }
  return std::make_shared<Extent>(file, nbytes, nbytes_);
}

Tensor Spill::write(const Tensor& x) {
  const auto known = written_.find(&x.payload());
  if (known != written_.end() && !known->second.witness.expired() && !x.payload().exposed) {
    known->second.witness = x.value();
    if (auto extent = known->second.extent.lock()) {
      return {x.type(), x.device(), std::move(extent), x.layout()};
    }
  }
  if (!file_with_room_for(std::min(x.type().nbytes(), x.payload().nbytes()))) return {};
  Tensor host = x.device().to_host(x);
  if (host.payload().nbytes() > kMaxSlack * x.type().nbytes()) {
    host = execute({ops::copy, {&host, 1}, {}})[0];
  }
  const auto& storage = static_cast<const Storage&>(host.payload());
  const std::shared_ptr<Payload> extent = write(storage.data(), storage.nbytes());
  if (!extent) return {};
  extent->unplaced = x.payload().unplaced;
  if (&storage == &x.payload()) written_[&storage] = {x.value(), extent};
  return {x.type(), x.device(), extent, host.layout()};
}

bool Spill::holds(const Tensor& x) { return x && dynamic_cast<const Extent*>(&x.payload()); }

Tensor Spill::read(const Tensor& spilled) {
  const auto& extent = static_cast<const Extent&>(spilled.payload());
  const auto storage = std::make_shared<Storage>(extent.size);
  if (!transfer_all(pread, extent.file->descriptor, storage->data(), extent.size, extent.offset)) {
    fail(ErrorKind::runtime, "a recorded value cannot be read back from its temporary file");
  }
  storage->unplaced = extent.unplaced;
  const Tensor host(spilled.type(), cpu::host_device(), storage, spilled.layout());
  return &spilled.device() == &host.device() ? host : spilled.device().adopt(host);
}

}  // namespace wb
