#include "devices/queue.h"

#include <pthread.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "core/host.h"

namespace wb {
namespace {

constexpr auto kIdleLife = std::chrono::milliseconds(500);
constexpr auto kPollInterval = std::chrono::milliseconds(50);

auto& queues = *new std::vector<Queue*>;

}  // namespace

// Whoever holds the mutex never asks for the host's lock.
struct Queue::State {
  struct Item {
    std::function<void()> work;
    int64_t nbytes;
  };

  std::mutex mutex;
  std::condition_variable arrived, finished;
  std::deque<Item> items;  // The first stays here while it runs.
  int64_t nbytes = 0;
  Ticket done = 0;
  std::thread::id server;
};

Queue::Queue() : state_(new State) {}

Queue& Queue::create() {
  if (queues.empty()) {
    // A child has none of the threads, which may have held any of the mutexes.
    pthread_atfork(nullptr, nullptr, [] {
      for (Queue* queue : queues) {
        queue->state_ = new State;
        queue->state_->done = queue->last_;
      }
    });
  }
  return *queues.emplace_back(new Queue);
}

void Queue::drain_all() {
  std::vector<std::pair<Queue*, Ticket>> ends;
  for (Queue* queue : queues) ends.emplace_back(queue, queue->last_);
  for (const auto& [queue, ticket] : ends) queue->wait_for(ticket);
}

Queue::Ticket Queue::push(std::function<void()> work, int64_t nbytes) {
  State& state = *state_;
  wait_until([&] {
    return state.items.empty() ||
           (state.items.size() < kMaxItems && nbytes <= kMaxBytes - state.nbytes);
  });
  const std::lock_guard lock(state.mutex);
  if (state.server == std::thread::id()) {
    std::thread server(serve, &state);
    state.server = server.get_id();
    server.detach();
  }
  state.items.push_back({std::move(work), nbytes});
  state.nbytes += nbytes;
  state.arrived.notify_one();
  return ++last_;
}

void Queue::wait_for(Ticket ticket) {
  wait_until([&] { return state_->done >= ticket; });
}

void Queue::wait_until(const std::function<bool()>& condition) {
  State& state = *state_;
  {
    const std::lock_guard lock(state.mutex);
    if (condition()) return;
    if (state.server == std::this_thread::get_id()) {
      fail(ErrorKind::runtime, "a queued op cannot wait for work that is queued behind it");
    }
  }
  for (;; host::poll()) {
    const host::Unlocked unlocked;
    std::unique_lock lock(state.mutex);
    if (state.finished.wait_for(lock, kPollInterval, condition)) return;
  }
}

void Queue::serve(State* state) {
  host::start_without_lock();
  std::unique_lock lock(state->mutex);
  while (state->arrived.wait_for(lock, kIdleLife, [&] { return !state->items.empty(); })) {
    std::function<void()> work = std::exchange(state->items.front().work, nullptr);
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    state->nbytes -= state->items.front().nbytes;
    state->items.pop_front();
    ++state->done;
    state->finished.notify_all();
  }
  state->server = {};
}

}  // namespace wb
