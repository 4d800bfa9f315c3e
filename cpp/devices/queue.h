// Work that runs in order on a thread of its own, which lives only while there is some.
#pragma once

#include <cstdint>
#include <functional>

namespace wb {

class Queue {
 public:
  // The bound on work in flight, so that a fast loop cannot run out of memory ahead of its device.
  static constexpr size_t kMaxItems = 1024;
  static constexpr int64_t kMaxBytes = int64_t{256} << 20;

  // Needs the host's lock. A queue is never destroyed, since its thread may outlive everything.
  static Queue& create();
  // Waits for what is queued now, and not for what other threads add meanwhile.
  static void drain_all();

  // How many items there have been, up to and including a given one.
  using Ticket = uint64_t;

  // Waits for room. `work` starts without the host's lock, and must not throw.
  Ticket push(std::function<void()> work, int64_t nbytes);

  // Waits until that work is done, or was left behind by a fork.
  void wait_for(Ticket ticket);

 private:
  struct State;

  Queue();
  static void serve(State* state);
  // Lets go of the host's lock, and can be interrupted.
  void wait_until(const std::function<bool()>& condition);

  State* state_;
  Ticket last_ = 0;  // Guarded by the host's lock.
};

}  // namespace wb
