#include "core/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <array>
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

// Each thread starts on a stretch of its own and then helps with the others. So from one op to
// the next a core meets the same part of a tensor, which its cache may still hold.
class Job {
 public:
  Job(const detail::Chunks& chunks, int threads) : chunks_(chunks) {
    const int64_t runs = ceil_div(chunks.count, chunks.grain);
    stretch_runs_ = ceil_div(runs, std::min(threads, kMaxStretches));
    stretches_ = static_cast<int>(ceil_div(runs, stretch_runs_));
  }

  // Thread 0 is the caller, which also listens for the stop button.
  void drain(int thread) {
    try {
      for (int i = 0; i < stretches_; ++i) {
        while (!failed_ && run_next((thread + i) % stretches_)) {
          if (thread == 0) host::poll();
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr int kMaxStretches = 16;  // More threads than this share them.

  struct alignas(64) Cursor {
    std::atomic<int64_t> taken{0};
  };

  bool run_next(int stretch) {
    const int64_t run = cursors_[stretch].taken.fetch_add(1, std::memory_order_relaxed);
    const int64_t begin = (stretch * stretch_runs_ + run) * chunks_.grain;
    if (run >= stretch_runs_ || begin >= chunks_.count) return false;
    chunks_.run(chunks_.body, begin, std::min(begin + chunks_.grain, chunks_.count));
    return true;
  }

  const detail::Chunks& chunks_;
  int64_t stretch_runs_;
  int stretches_;
  std::array<Cursor, kMaxStretches> cursors_;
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
    job.drain(0);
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
      for (int thread = 1; workers_.size() < size; ++thread) {
        workers_.emplace_back(&Pool::work, this, thread, epoch_.load());
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Fewer give the same results.
    }
  }

  void work(int thread, uint64_t seen) {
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
      if (Job* job = job_) job->drain(thread);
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
  Job job(chunks, use_pool ? thread_count() : 1);
  {
    const host::Unlocked unlocked;
    if (!use_pool || !pool.try_run(job)) job.drain(0);
  }
  job.rethrow();
}

}  // namespace wb
