// A vector that stores its first N elements inline, so that shapes and operand lists cost no
// allocation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace wb {

template <class T, size_t N>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() {}  // Not defaulted: `SmallVector{}` would then zero the inline bytes.
  explicit SmallVector(size_t count, const T& value = T()) {
    reserve(count);
    while (size_ < count) new (data_ + size_++) T(value);
  }
  template <std::forward_iterator It>
  SmallVector(It first, It last) {
    append(first, last);
  }
  SmallVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { release(); }

  SmallVector& operator=(const SmallVector& other) { return *this = SmallVector(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    data_ = inline_data();
    capacity_ = N;
    take(other);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t i) { return data_[i]; }
  const T& operator[](size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void reserve(size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  // The arguments must not refer into this vector, which may move first.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    reserve(size_ + 1);
    T* item = new (data_ + size_) T(std::forward<Args>(args)...);
    ++size_;
    return *item;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { std::destroy_at(data_ + --size_); }
  template <std::forward_iterator It>
  void append(It first, It last) {
    for (; first != last; ++first) emplace_back(*first);
  }
  void insert(size_t position, T value) {
    push_back(std::move(value));
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(size_t position) {
    std::rotate(begin() + position, begin() + position + 1, end());
    pop_back();
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(inline_); }

  void release() {
    std::destroy(begin(), end());
    if (capacity_ > N) std::allocator<T>().deallocate(data_, capacity_);
  }

  void take(SmallVector& other) {
    size_ = other.size_;
    if (other.capacity_ > N) {
      data_ = std::exchange(other.data_, other.inline_data());
      capacity_ = std::exchange(other.capacity_, N);
      other.size_ = 0;
      return;
    }
    // Bounded by N so that the compiler unrolls the loop instead of calling memmove.
    for (size_t i = 0; i < N && i < size_; ++i) new (data_ + i) T(std::move(other[i]));
  }

  [[gnu::noinline]] void grow(size_t needed) {
    const size_t capacity = std::max<size_t>(needed, 2 * size_t{capacity_});
    T* data = std::allocator<T>().allocate(capacity);
    std::uninitialized_move(begin(), end(), data);
    release();
    data_ = data;
    capacity_ = static_cast<uint32_t>(capacity);
  }

  T* data_ = inline_data();
  uint32_t size_ = 0;
  uint32_t capacity_ = N;
  alignas(T) std::byte inline_[N * sizeof(T)];
};

// A list of what `convert` makes of each item.
template <class List>
List mapped(const auto& items, const auto& convert) {
  List list;
  for (const auto& item : items) list.push_back(std::invoke(convert, item));
  return list;
}

}  // namespace wb
