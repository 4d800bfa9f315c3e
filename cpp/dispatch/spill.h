// Elements that wait on disk because memory has no room for them.
#pragma once

#include <atomic>
#include <memory>
#include <unordered_map>

#include "core/tensor.h"

namespace wb {

// One recording's part of the temporary files, which all recordings share so that a thousand small
// ones do not take a thousand descriptors. Writing needs the host's lock.
class Spill {
 public:
  // For all files together.
  static int64_t limit();
  static int64_t total_bytes();

  // Both give null if the limit or the disk leaves no room. No kernel may be given the result.
  std::shared_ptr<Payload> write(const std::byte* data, int64_t nbytes);
  Tensor write(const Tensor& x);

  static bool holds(const Tensor& x);
  // On the device that it came from.
  static Tensor read(const Tensor& spilled);

  // Of what it wrote, that which is still held.
  int64_t nbytes() const { return *nbytes_; }

 private:
  // A payload can be reused in place, but only once its last value has gone.
  struct Written {
    std::weak_ptr<const Value> witness;
    std::weak_ptr<Payload> extent;
  };

  std::shared_ptr<std::atomic<int64_t>> nbytes_ = std::make_shared<std::atomic<int64_t>>();
  std::unordered_map<const Payload*, Written> written_;  // So that views share one extent.
};

}  // namespace wb
