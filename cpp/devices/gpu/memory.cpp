#include "devices/gpu/memory.h"

#include <bit>

#include "core/events.h"

namespace wb::gpu {
namespace {

// Eight sizes to each doubling, so that blocks are reused and at most an eighth is wasted.
int64_t rounded(int64_t nbytes) {
  constexpr int64_t kSmallest = 512;
  const int64_t step = std::max<int64_t>(std::bit_floor<uint64_t>(nbytes) / 8, kSmallest);
  return std::max<int64_t>((nbytes + step - 1) / step, 1) * step;
}

}  // namespace

Address MemoryPool::allocate(int64_t nbytes) {
  const int64_t size = rounded(nbytes), memory = driver_.properties.memory_bytes;
  const std::lock_guard lock(mutex_);
  Address block = nullptr;
  if (auto& blocks = free_by_size_[size]; !blocks.empty()) {
    block = blocks.back();
    blocks.pop_back();
    cached_ -= size;
  } else if (size <= memory - live_) {  // OpenCL may promise memory that it does not have.
    if (size > memory - live_ - cached_) empty_cache();
    if (!(block = driver_.allocate(size))) {
      empty_cache();
      block = driver_.allocate(size);
    }
  }
  if (!block) {
    fail(ErrorKind::memory, "there is no room for ", nbytes, " bytes on ",
         driver_.properties.description, "; tensors hold ", live_, " of its ", memory);
  }
  live_ += size;
  events::publish_allocation(device_name_, size, live_);
  return block;
}

void MemoryPool::release(Address block, int64_t nbytes) noexcept {
  const int64_t size = rounded(nbytes);
  const std::lock_guard lock(mutex_);
  free_by_size_[size].push_back(block);
  live_ -= size, cached_ += size;
  events::publish_allocation(device_name_, -size, live_);
}

// Both drivers let work that is in flight finish with a block before they free it.
void MemoryPool::empty_cache() {
  for (auto& [size, blocks] : free_by_size_) {
    while (!blocks.empty()) {
      const Address block = blocks.back();
      blocks.pop_back();
      cached_ -= size;
      driver_.release(block);
    }
  }
}

Buffer::~Buffer() {
  // Shared memory is outside the one queue's order: either side may have work on it in flight.
  try {
    if (exposed && !is_forked) pool_.driver().finish();
  } catch (const Error&) {  // The device has failed, which its next call reports.
  }
  if (address_ && !owner_) pool_.release(address_, nbytes_);
}

const Address& Buffer::address() {
  if (!address_) {
    Buffer written(pool_, nbytes_);
    pool_.driver().write(written.address_, number.data(), nbytes_);
    std::swap(address_, written.address_);
  }
  return address_;
}

}  // namespace wb::gpu
