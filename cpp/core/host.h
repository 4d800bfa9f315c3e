// What the runtime needs from the interpreter that hosts it, without including Python.h.
// python/host.cpp defines it.
//
// Everything outside a kernel runs under the host's lock (the GIL). That lock is what lets a view
// read a tape from another thread.
#pragma once

#include <memory>
#include <string>

#include "core/error.h"

namespace wb::host {

// A reference to an object of the host, safe to drop on any thread.
using Object = std::shared_ptr<void>;

// A place in the user's code, resolved to a file and line only when someone asks.
struct SourcePosition {
  Object code;
  int offset = 0;
};

// While a trace is replayed, the line that was traced stands for the one that is running.
extern constinit thread_local const SourcePosition* pinned_position;

SourcePosition current_position();
std::string describe(const SourcePosition& position);
void warn(const std::string& message);  // Throws if the user has made warnings errors.

// The exception being handled with a note added, in a form that can be thrown again and again.
Error caught(const std::string& note);

// Whether it is an interrupt or a lack of memory, and so no fault of the op that it ended.
bool can_strike_anywhere(const std::exception& error);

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

// For a thread of the runtime's own, which has the lock only inside a `Locked`.
void start_without_lock();

// Holds the lock for as long as it lives, on a thread that started without it.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  ~Locked();

 private:
  bool owner_;
  int token_ = 0;
};

// Turns off `poll` and `Unlocked`, for work that must be neither seen nor left half done.
class Indivisible {
 public:
  Indivisible();
  Indivisible(const Indivisible&) = delete;
  ~Indivisible();
};

}  // namespace wb::host
