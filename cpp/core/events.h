// Publish and subscribe. Each subscriber has a bounded buffer, and counts what did not fit in it.
//
// Any thread may publish, with or without the host's lock, and never waits for a reader.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <optional>
#include <semaphore>
#include <string>
#include <vector>

#include "core/shape.h"

namespace wb::events {

// A `change` only says that something which a live view may show has changed. Users never see one.
enum class Kind : uint8_t { op, transfer, allocation, compilation, failure, change };
inline constexpr size_t kKindCount = 6;
using Kinds = std::bitset<kKindCount>;

// It holds no value. Its names are those of ops and devices, which are never freed.
struct Event {
  Kind kind{};
  const char* name = nullptr;  // An op, the reason for a transfer, or a stage of compilation.
  const char *device = nullptr, *source = nullptr;
  int64_t nbytes = 0, live_bytes = 0;
  std::optional<TensorType> result{};
  std::string text{};    // A failure's message, or the name of what was compiled.
  int64_t start_ns = 0;  // If it took any time.
  // `publish` fills these in.
  int64_t end_ns = 0;
  uintptr_t thread = 0;
};

// By kind, one bit for each subscriber.
extern constinit std::array<std::atomic<uint64_t>, kKindCount> masks;
// Set while a thread works for a view.
extern constinit thread_local bool is_muted;

// All that a publisher pays while nobody subscribes.
inline bool is_wanted(Kind kind) {
  return masks[static_cast<size_t>(kind)].load(std::memory_order_relaxed) != 0;
}

void publish(Event event);

// `nbytes` is negative for memory that was freed.
inline void publish_allocation(const char* device, int64_t nbytes, int64_t live_bytes) {
  if (is_wanted(Kind::allocation)) [[unlikely]] {
    publish(
        {.kind = Kind::allocation, .device = device, .nbytes = nbytes, .live_bytes = live_bytes});
  }
}

inline void publish_change() {
  if (is_wanted(Kind::change)) [[unlikely]] {
    publish({.kind = Kind::change});
  }
}

// A ring with many writers and one reader at a time: all but `offer` need the host's lock.
class Subscriber {
 public:
  static constexpr size_t kMaxOpen = 64;  // The bits of a mask.

  Subscriber(Kinds kinds, size_t capacity);
  Subscriber(const Subscriber&) = delete;
  ~Subscriber() { close(); }

  // Keeps a copy, or counts a drop.
  void offer(const Event& event);

  // The oldest, if there is one.
  std::optional<Event> take();
  // Whether there is an event to take. It gives up once closed, or after that long.
  bool wait(double seconds);
  // Nothing arrives or is dropped after this, and what has arrived can still be taken.
  void close();

  bool is_closed() const { return is_closed_; }
  size_t size() const { return written_ - taken_; }
  uint64_t dropped() const { return dropped_; }

 private:
  struct Slot {
    std::atomic<bool> is_full = false;
    Event event;
  };

  Slot& slot(uint64_t position) { return slots_[position % slots_.size()]; }
  void wake();

  std::vector<Slot> slots_;
  std::atomic<uint64_t> written_ = 0, taken_ = 0, dropped_ = 0;
  // Unlike a condition variable, a semaphore can be signalled with no lock.
  std::counting_semaphore<> arrived_{0};
  std::atomic<bool> is_awaited_ = false;
  size_t bit_;
  bool is_closed_ = false;
};

}  // namespace wb::events
