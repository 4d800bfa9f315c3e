#include "core/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/error.h"
#include "core/host.h"
#include "core/machine.h"

namespace wb {
namespace {

// Ops come in bursts, and waking a sleeping worker costs as much as a medium op.
constexpr auto kSpinTime = std::chrono::microseconds(300);

std::atomic<int> requested_threads{0};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins until `ready()`, and gives up after kSpinTime.
bool spin_until(const auto& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 32; ++i) {
      if (ready()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class Job {
 public:
  explicit Job(const detail::Chunks& chunks) : chunks_(chunks) {}

  void drain(bool polling) {
    try {
      while (!failed_) {
        const int64_t begin = next_.fetch_add(chunks_.grain, std::memory_order_relaxed);
        if (begin >= chunks_.count) return;
        chunks_.run(chunks_.body, begin, std::min(begin + chunks_.grain, chunks_.count));
        if (polling) host::poll();
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const detail::Chunks& chunks_;
  std::atomic<int64_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

class Pool {
 public:
  // Never destroyed, so exit does not wait for workers. A forked child has none of the parent's
  // threads, and starts a pool of its own.
  static Pool& instance() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  bool try_run(Job& job) {
    if (busy_.exchange(true)) return false;
    resize(thread_count() - 1);
    job_ = &job;
    wake();
    job.drain(true);
    // Only workers that took the job are waited for, not those still waking up.
    job_ = nullptr;
    while (!spin_until([&] { return working_ == 0; })) std::this_thread::yield();
    busy_ = false;
    return true;
  }

 private:
  void wake() {
    ++epoch_;
    if (sleeping_ == 0) return;
    const std::lock_guard lock(mutex_);
    wakeup_.notify_all();
  }

  void resize(size_t size) {
    if (size == size_) return;
    stopping_ = true;
    wake();
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
    size_ = size;
    try {
      while (workers_.size() < size) workers_.emplace_back(&Pool::work, this, epoch_.load());
    } catch (const std::system_error&) {
      // The system allows no more threads. Fewer give the same results.
    }
  }

  void work(uint64_t seen) {
    while (!stopping_) {
      const auto woken = [&] { return epoch_ != seen; };
      if (!spin_until(woken)) {
        std::unique_lock lock(mutex_);
        ++sleeping_;
        wakeup_.wait(lock, woken);
        --sleeping_;
      }
      seen = epoch_;
      ++working_;
      if (Job* job = job_) job->drain(false);
      --working_;
    }
  }

  std::vector<std::thread> workers_;
  size_t size_ = 0;
  std::atomic<bool> busy_{false}, stopping_{false};
  std::atomic<Job*> job_{nullptr};
  std::atomic<uint64_t> epoch_{0};
  std::atomic<int> working_{0}, sleeping_{0};
  std::mutex mutex_;
  std::condition_variable wakeup_;
};

}  // namespace

int thread_count() {
  const int requested = requested_threads;
  return requested > 0 ? requested : std::min(allowance().cpus, kMaxThreads);
}

// The pool resizes itself at its next job: waiting for it here could deadlock on the host's lock.
void set_thread_count(int64_t count) {
  if (count < 1 || count > kMaxThreads) {
    fail(ErrorKind::value, "the thread count must be from 1 to ", kMaxThreads, ", not ", count);
  }
  requested_threads = static_cast<int>(count);
}

void detail::run(const Chunks& chunks, bool use_pool) {
  Pool& pool = Pool::instance();
  Job job(chunks);
  {
    const host::Unlocked unlocked;
    if (!use_pool || !pool.try_run(job)) job.drain(true);
  }
  job.rethrow();
}

}  // namespace wb
