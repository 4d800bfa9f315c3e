#include "core/events.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "core/clock.h"
#include "core/host.h"

namespace wb::events {

constinit std::array<std::atomic<uint64_t>, kKindCount> masks{};
constinit thread_local bool is_muted = false;

namespace {

// What a bit of the masks stands for. A publisher counts itself in before it trusts that bit, so a
// subscriber that has cleared it and seen the count at zero has no more writers.
struct Entry {
  Subscriber* subscriber = nullptr;
  std::atomic<int> publishers = 0;
};
constinit std::array<Entry, Subscriber::kMaxOpen> entries{};

struct Publishing {
  explicit Publishing(Entry& entry) : entry(entry) { ++entry.publishers; }
  ~Publishing() { --entry.publishers; }
  Entry& entry;
};

// A child has none of the other threads, which may have been half way through an event.
void close_all_after_fork() {
  for (Entry& entry : entries) {
    entry.publishers = 0;
    if (entry.subscriber) entry.subscriber->close();
  }
}

}  // namespace

void publish(Event event) {
  if (is_muted && event.kind != Kind::change) return;
  event.end_ns = now_ns();
  event.thread = uintptr_t(pthread_self());
  const std::atomic<uint64_t>& mask = masks[static_cast<size_t>(event.kind)];
  for (uint64_t left = mask; left != 0; left &= left - 1) {
    const int bit = std::countr_zero(left);
    const Publishing counted(entries[bit]);
    if (mask >> bit & 1) entries[bit].subscriber->offer(event);
  }
}

Subscriber::Subscriber(Kinds kinds, size_t capacity)
    : slots_(capacity),
      bit_(std::ranges::find(entries, nullptr, &Entry::subscriber) - entries.begin()) {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, close_all_after_fork);
  if (bit_ == kMaxOpen) {
    fail(ErrorKind::runtime, "subscribe: ", kMaxOpen,
         " subscriptions are open, which is the most there can be; close one first");
  }
  entries[bit_].subscriber = this;
  for (size_t kind = 0; kind < kKindCount; ++kind) masks[kind] |= uint64_t{kinds[kind]} << bit_;
}

void Subscriber::offer(const Event& event) {
  Event copy = event;  // First, since nothing may throw once a slot is claimed.
  uint64_t position = written_;
  do {
    if (position >= taken_ + slots_.size()) return void(++dropped_);
  } while (!written_.compare_exchange_weak(position, position + 1));
  slot(position).event = std::move(copy);
  slot(position).is_full = true;
  wake();
}

std::optional<Event> Subscriber::take() {
  Slot& oldest = slot(taken_);
  if (!oldest.is_full) return std::nullopt;
  Event event = std::move(oldest.event);
  oldest.is_full = false;
  ++taken_;
  return event;
}

bool Subscriber::wait(double seconds) {
  constexpr double kSecondsBetweenSignalChecks = 0.1;
  for (const int64_t start_ns = now_ns();; host::poll()) {
    if (slot(taken_).is_full) return true;
    const double left = seconds - (now_ns() - start_ns) * 1e-9;
    if (is_closed_ || left <= 0) return false;
    // Only now, or signals that nobody slept for would pile up. An event may have come meanwhile.
    is_awaited_ = true;
    if (slot(taken_).is_full) return true;
    const host::Unlocked unlocked;
    (void)arrived_.try_acquire_for(
        std::chrono::duration<double>(std::min(left, kSecondsBetweenSignalChecks)));
  }
}

void Subscriber::close() {
  if (std::exchange(is_closed_, true)) return;
  for (std::atomic<uint64_t>& mask : masks) mask &= ~(uint64_t{1} << bit_);
  while (entries[bit_].publishers > 0) std::this_thread::yield();
  entries[bit_].subscriber = nullptr;
  wake();
}

void Subscriber::wake() {
  if (is_awaited_ && is_awaited_.exchange(false)) arrived_.release();
}

}  // namespace wb::events
