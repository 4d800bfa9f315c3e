// What the runtime needs from the interpreter that hosts it, without including Python.h.
//
// Everything outside a kernel runs under the host's lock (the GIL). That lock is what lets a view
// read a tape from another thread.
#pragma once

#include <memory>

namespace wb::host {

// A reference to an object of the host, safe to drop on any thread.
using Object = std::shared_ptr<void>;

// A place in the user's code, resolved to a file and line only when someone asks.
struct SourcePosition {
  Object code;
  int offset = 0;
};

struct Hooks {
  void* (*unlock)();
  void (*relock)(void* token);
  void (*check_signals)();  // Throws when the user has asked to stop. Needs the lock.
  SourcePosition (*current_position)();
};

void install(const Hooks& hooks);

SourcePosition current_position();

// Throws if the user has asked to stop. Cheap enough to call between pieces of long work.
void poll();

// Lets other threads of the host run for as long as it lives.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  ~Unlocked();

 private:
  bool owner_;
};

// Turns off `poll` and `Unlocked`, for work that must be neither seen nor left half done.
class Indivisible {
 public:
  Indivisible();
  Indivisible(const Indivisible&) = delete;
  ~Indivisible();
};

}  // namespace wb::host
