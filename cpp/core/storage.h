// The payload of a value in host memory.
#pragma once

#include "core/allocator.h"
#include "core/tensor.h"

namespace wb {

class Storage final : public Payload {
 public:
  struct Account {
    std::atomic<int64_t> bytes = 0;
    static inline std::atomic<int64_t> all_block_bytes = 0;  // As the allocator counts them.
  };

  explicit Storage(int64_t nbytes)
      : nbytes_(nbytes), data_(nbytes <= kInlineBytes ? inline_ : allocator::allocate(nbytes)) {}
  // Over memory of another library, which is held for as long as `owner` is.
  Storage(std::byte* data, int64_t nbytes, std::shared_ptr<void> owner)
      : nbytes_(nbytes), data_(data), owner_(std::move(owner)) {
    exposed = true;
  }
  Storage(const Storage&) = delete;
  ~Storage() override {
    if (has_block()) allocator::release(data_, nbytes_);
    if (Account* account = account_.load(std::memory_order_relaxed)) tally(*account, -1);
  }

  // Counts its bytes there for as long as it lives, unless they are counted somewhere already.
  void charge_to(Account& account) {
    if (Account* none = nullptr; account_.compare_exchange_strong(none, &account))
      tally(account, 1);
  }

  int64_t nbytes() const override { return nbytes_; }
  std::byte* data() const { return data_; }

  bool read_only = false;  // Only another library's memory can be.

 private:
  // Scalars and tiny tensors skip the allocator and its lock.
  static constexpr int64_t kInlineBytes = 64;

  bool has_block() const { return data_ != inline_ && !owner_; }
  void tally(Account& account, int sign) const {
    account.bytes += sign * nbytes_;
    if (has_block()) Account::all_block_bytes += sign * allocator::block_bytes(nbytes_);
  }

  int64_t nbytes_;
  std::byte* data_;
  std::shared_ptr<void> owner_;
  std::atomic<Account*> account_ = nullptr;
  alignas(16) std::byte inline_[kInlineBytes];
};

// The first element of a value in host memory. Only a kernel that is making it may write there.
template <class T = std::byte>
T* host_data(const Tensor& tensor) {
  std::byte* base = static_cast<const Storage&>(tensor.payload()).data();
  return reinterpret_cast<T*>(base + tensor.layout().offset * itemsize(tensor.dtype()));
}

}  // namespace wb
