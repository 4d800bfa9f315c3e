// An allocator for the two small objects that every op makes. A tape frees them by the thousand,
// which is more than malloc keeps at hand.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace wb {

template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(Recycler<Other>) {}
  friend bool operator==(Recycler, Recycler) { return true; }

  T* allocate(size_t) {
    Pile& pile = pile_;
    if (!pile.top) return fresh();
    ++pile.room;
    return reinterpret_cast<T*>(std::exchange(pile.top, pile.top->next));
  }

  void deallocate(T* object, size_t) {
    Pile& pile = pile_;
    if (pile.room == 0) return ::operator delete(object);
    --pile.room;
    pile.top = new (object) Spare{pile.top};
  }

 private:
#ifdef WB_SANITIZE_ADDRESS
  static constexpr int kMaxSpares = 0;  // The sanitizer has to see each one freed.
#else
  static constexpr int kMaxSpares = 2048;
#endif

  struct Spare {
    Spare* next;
  };
  // Trivial, since objects can still be freed after their thread's destructors have run.
  struct Pile {
    Spare* top;
    int room;
  };
  struct Keeper {
    Keeper() { pile_.room = kMaxSpares; }
    ~Keeper() {
      while (pile_.top) ::operator delete(std::exchange(pile_.top, pile_.top->next));
      pile_.room = 0;
    }
  };

  [[gnu::noinline]] static T* fresh() {
    static thread_local const Keeper keeper;
    return static_cast<T*>(::operator new(sizeof(T)));
  }

  static inline constinit thread_local Pile pile_{};
};

template <class T, class... Args>
std::shared_ptr<T> make_recycled(Args&&... args) {
  return std::allocate_shared<T>(Recycler<T>(), std::forward<Args>(args)...);
}

}  // namespace wb
