// The thread pool, and the one place where long kernels release the host's lock and poll it.
#pragma once

#include <cstdint>

namespace wb {

// The bundled BLAS has scratch buffers for this many concurrent callers.
inline constexpr int kMaxThreads = 128;

int thread_count();
void set_thread_count(int64_t count);
// If not 0, a kernel whose bits depend on how it cuts its work does so as for this many threads.
inline thread_local int threads_to_plan_for = 0;

// About this many cheap element operations pay for handing a task to another thread.
inline constexpr int64_t kGrain = 32768;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// How many items of `cost` element operations each make one grain.
constexpr int64_t grain_for(int64_t cost) { return cost > 0 ? ceil_div(kGrain, cost) : kGrain; }

namespace detail {

struct Chunks {
  int64_t count, grain;
  const void* body;
  void (*run)(const void* body, int64_t begin, int64_t end);
};
void run(const Chunks& chunks, bool use_pool);

template <class Body>
void for_chunks(int64_t count, int64_t grain, const Body& body, bool use_pool) {
  if (count <= 0) return;
  if (count <= grain) return body(int64_t{0}, count);
  constexpr auto call = [](const void* erased, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(erased))(begin, end);
  };
  run({count, grain, &body, call}, use_pool);
}

}  // namespace detail

// Calls `body(begin, end)` on each run of `grain` items. The runs are the same at any thread
// count, so results can be too. A caller that finds the pool busy does all the work itself.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  detail::for_chunks(count, grain, body, true);
}

// The same, in order and on the calling thread.
template <class Body>
void serial_for(int64_t count, int64_t grain, const Body& body) {
  detail::for_chunks(count, grain, body, false);
}

}  // namespace wb
