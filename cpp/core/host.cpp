#include "core/host.h"

#include <chrono>
#include <utility>

namespace wb::host {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the lock back can cost a scheduler interval, so an unlocked kernel does it rarely.
constexpr auto kPollInterval = std::chrono::milliseconds(100);

// Without a host there is no lock to release and nobody to interrupt.
Hooks hooks{[]() -> void* { return nullptr; }, [](void*) {}, [] {},
            [] { return SourcePosition(); }};

struct ThreadState {
  void* token = nullptr;  // Set while this thread has given up the lock.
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

SourcePosition current_position() { return hooks.current_position(); }

void poll() {
  if (state.indivisible > 0) return;
  if (!state.token) return hooks.check_signals();
  if (Clock::now() - state.last_poll < kPollInterval) return;
  relock();
  hooks.check_signals();  // If this throws, the stack unwinds with the lock held.
  unlock();
}

Unlocked::Unlocked() : owner_(!state.token && state.indivisible == 0) {
  if (owner_) unlock();
}

Unlocked::~Unlocked() {
  if (owner_) relock();
}

Indivisible::Indivisible() { ++state.indivisible; }
Indivisible::~Indivisible() { --state.indivisible; }

}  // namespace wb::host
