#include "core/allocator.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <iomanip>
#include <mutex>
#include <utility>

#include "core/error.h"
#include "core/events.h"
#include "core/machine.h"
#include "core/parallel.h"

// AddressSanitizer sees no `free` of a cached block, so it is told which bytes are out of use.
#ifdef WB_SANITIZE_ADDRESS
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace wb::allocator {
namespace {

constexpr int64_t kMaxCachedBytes = int64_t{512} << 20;
// From here up blocks are mapped directly, so that dropping one always returns it to the system.
constexpr int64_t kMappedFrom = int64_t{1} << 20;

// Four size classes per doubling, which wastes at most a fifth of a block.
struct SizeClass {
  explicit SizeClass(int64_t nbytes) {
    // Rounded up to the alignment first, as aligned_alloc requires of a size.
    const auto last = static_cast<uint64_t>((nbytes - 1) | (kAlignment - 1));
    const int shift = static_cast<int>(std::bit_width(last)) - 3;
    index = 4 * shift + (last >> shift & 3);
    bytes = static_cast<int64_t>((last >> shift) + 1) << shift;
  }

  size_t index;
  int64_t bytes;
};

// OpenBLAS maps 32 MiB for each thread that calls it, and ends the process if it cannot. So under
// `ulimit -v` tensors leave room for that, and for the library itself.
bool leaves_address_space(int64_t bytes) {
  const int64_t wanted = bytes + (thread_count() + 2) * (int64_t{32} << 20);
  void* probe = mmap(nullptr, wanted, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return probe != MAP_FAILED && munmap(probe, wanted) == 0;
}

std::byte* system_allocate(int64_t bytes) {
  if (bytes < kMappedFrom) return static_cast<std::byte*>(std::aligned_alloc(kAlignment, bytes));
  if (!leaves_address_space(bytes)) return nullptr;
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(block);
}

void system_release(void* block, int64_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  if (bytes < kMappedFrom) return std::free(block);
  munmap(block, bytes);
}

// Changed only under the cache's lock, but read without it, as a tape does for every op.
class Tally {
 public:
  operator int64_t() const { return bytes_.load(std::memory_order_relaxed); }
  void operator+=(int64_t bytes) { bytes_.store(*this + bytes, std::memory_order_relaxed); }
  void operator-=(int64_t bytes) { *this += -bytes; }

 private:
  std::atomic<int64_t> bytes_ = 0;
};

class Cache {
 public:
  static Cache& instance() {
    static Cache& cache = *new Cache;  // Tensors may outlive static destructors.
    return cache;
  }

  std::byte* allocate(int64_t nbytes) {
    const SizeClass size(nbytes);
    const std::lock_guard lock(mutex_);
    std::byte* block = bins_[size.index].first ? pop(bins_[size.index]) : fresh(size.bytes);
    if (!block) {
      constexpr double kGiB = 1 << 30;
      fail(ErrorKind::memory, std::fixed, std::setprecision(2), "cannot allocate ", nbytes / kGiB,
           " GiB: tensors already hold ", live_ / kGiB, " GiB, and this process may use ",
           memory_ / kGiB, " GiB");
    }
    live_ += size.bytes;
    ASAN_POISON_MEMORY_REGION(block, size.bytes);
    ASAN_UNPOISON_MEMORY_REGION(block, nbytes);
    events::publish_allocation("cpu", size.bytes, live_);
    return block;
  }

  void release(std::byte* block, int64_t nbytes) {
    const SizeClass size(nbytes);
    const std::lock_guard lock(mutex_);
    live_ -= size.bytes;
    events::publish_allocation("cpu", -size.bytes, live_);
    if (size.bytes > limit_) return system_release(block, size.bytes);
    shrink_to(limit_ - size.bytes);
    Bin& bin = bins_[size.index];
    ASAN_POISON_MEMORY_REGION(block, size.bytes);
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof(FreeBlock));
    bin = {new (block) FreeBlock{bin.first}, size.bytes, ++clock_};
    cached_ += size.bytes;
  }

  Usage usage() const { return {live_, cached_, limit_}; }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  struct Bin {
    FreeBlock* first = nullptr;
    int64_t bytes = 0;
    uint64_t last_used = 0;
  };

  Cache() {
    // A child must not inherit the lock from a thread that it does not have.
    constexpr auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::byte* pop(Bin& bin) {
    cached_ -= bin.bytes;
    return reinterpret_cast<std::byte*>(std::exchange(bin.first, bin.first->next));
  }

  std::byte* fresh(int64_t bytes) {
    if (bytes > memory_ - live_) return nullptr;
    shrink_to(memory_ - live_ - bytes);
    if (std::byte* block = system_allocate(bytes)) return block;
    shrink_to(0);
    return system_allocate(bytes);
  }

  // Drops blocks of the sizes that have gone unused the longest.
  void shrink_to(int64_t target) {
    while (cached_ > target) {
      Bin& stalest = *std::ranges::min_element(
          bins_, {}, [](const Bin& bin) { return bin.first ? bin.last_used : UINT64_MAX; });
      while (stalest.first && cached_ > target) system_release(pop(stalest), stalest.bytes);
    }
  }

  const int64_t memory_ = allowance().memory_bytes;
  const int64_t limit_ = std::min(kMaxCachedBytes, memory_ / 8);
  std::mutex mutex_;
  std::array<Bin, 4 * 64> bins_;
  Tally live_, cached_;
  uint64_t clock_ = 0;
};

}  // namespace

std::byte* allocate(int64_t nbytes) { return Cache::instance().allocate(nbytes); }
void release(std::byte* block, int64_t nbytes) noexcept {
  Cache::instance().release(block, nbytes);
}
int64_t block_bytes(int64_t nbytes) { return SizeClass(nbytes).bytes; }
Usage usage() { return Cache::instance().usage(); }

}  // namespace wb::allocator
