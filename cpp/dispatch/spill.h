// Elements that wait on disk because memory has no room for them.
#pragma once

#include <sys/types.h>

#include <memory>
#include <unordered_map>

#include "core/tensor.h"

namespace wb {

// It has no name and only its owner may read it, so the system removes it however the process ends.
// Everything here runs under the host's lock.
class SpillFile : public std::enable_shared_from_this<SpillFile> {
 public:
  // For all files together.
  static int64_t limit();
  static int64_t total_bytes();

  SpillFile() = default;
  SpillFile(const SpillFile&) = delete;
  ~SpillFile();

  // Both give null if the limit or the disk leaves no room. No kernel may be given the result.
  std::shared_ptr<Payload> write(const std::byte* data, int64_t nbytes);
  Tensor write(const Tensor& x);

  static bool is_spilled(const Tensor& x);
  // On the device that it came from.
  static Tensor read(const Tensor& spilled);

  int64_t nbytes() const { return size_; }

 private:
  struct Extent;
  // A payload can be reused in place, but only once its last value has gone.
  struct Written {
    std::weak_ptr<const Value> witness;
    std::shared_ptr<Payload> extent;
  };

  bool has_room_for(int64_t nbytes);

  int descriptor_ = -1;
  pid_t writer_ = 0;
  int64_t size_ = 0;
  std::unordered_map<const Payload*, Written> written_;  // So that views share one extent.
};

}  // namespace wb
