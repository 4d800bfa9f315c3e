#include "core/host.h"

#include <chrono>
#include <utility>

namespace wb::host {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the lock back can cost a scheduler interval, so an unlocked kernel does it rarely.
constexpr auto kPollInterval = std::chrono::milliseconds(100);

Hooks hooks;

struct ThreadState {
  void* token = nullptr;  // Set while this thread has given up the lock.
  bool detached = false;  // Set while a thread of the runtime's own is without it.
  int indivisible = 0;
  Clock::time_point last_poll;
};
constinit thread_local ThreadState state;

void unlock() {
  state.last_poll = Clock::now();
  state.token = hooks.unlock();
}

void relock() {
  if (state.token) hooks.relock(std::exchange(state.token, nullptr));
}

}  // namespace

void install(const Hooks& installed) { hooks = installed; }

constinit thread_local const SourcePosition* pinned_position = nullptr;

SourcePosition current_position() {
  return pinned_position ? *pinned_position : hooks.current_position();
}

std::string describe(const SourcePosition& position) { return hooks.describe(position); }

void warn(const std::string& message) { hooks.warn(message); }

Error caught(const std::string& note) { return hooks.caught(note); }

bool can_strike_anywhere(const std::exception& error) { return hooks.can_strike_anywhere(error); }

void poll() {
  if (state.indivisible > 0 || state.detached) return;
  if (!state.token) return hooks.check_signals();
  if (Clock::now() - state.last_poll < kPollInterval) return;
  relock();
  hooks.check_signals();  // If this throws, the stack unwinds with the lock held.
  unlock();
}

Unlocked::Unlocked() : owner_(!state.token && !state.detached && state.indivisible == 0) {
  if (owner_) unlock();
}

Unlocked::~Unlocked() {
  if (owner_) relock();
}

void start_without_lock() { state.detached = true; }

Locked::Locked() : owner_(std::exchange(state.detached, false)) {
  if (owner_) token_ = hooks.attach();
}

Locked::~Locked() {
  if (!owner_) return;
  hooks.detach(token_);
  state.detached = true;
}

Indivisible::Indivisible() { ++state.indivisible; }
Indivisible::~Indivisible() { --state.indivisible; }

}  // namespace wb::host
