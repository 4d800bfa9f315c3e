// Handlers watch or transform ops on their way to a device. Each thread has a stack of them, and
// a handler sees the ops of those above it but never its own, which is all that nesting needs.
#pragma once

#include <memory>
#include <utility>

#include "core/graph.h"
#include "core/op.h"
#include "dispatch/staging.h"

namespace wb {

class Variable;
struct Request;
struct Transfer;

class Handler {
 public:
  virtual ~Handler() = default;

  // Each of these runs with the handler off the stack, and passes the event on to those beneath by
  // calling `dispatch`, `Variable::read` or `note_escape` again.
  virtual Tensors handle(const Call& call) = 0;
  virtual Tensor read(const Variable& variable) = 0;
  virtual void escape(const Tensor& tensor, const char* how) = 0;

  // News for whoever wants it, through `Context::tell`. These pass nothing on.
  virtual void on_derivative(Part, ValueId, const Tensor&) {}
  virtual void on_failure(const Call&, std::string_view) {}
  virtual void on_transfer(const Transfer&, const Tensor& /*original*/) {}
  virtual void on_request(const Request&) {}
  virtual void on_module_result(const std::string& /*path*/, ValueId) {}
  // A value was put into a variable, where no gradient can follow it.
  virtual void on_assignment(const Tensor&, const char*) {}

  // Whether a derivative is being taken through the value.
  virtual bool differentiates(ValueId) const { return false; }
  // Whether such a value may leave the runtime unasked inside its block.
  virtual bool excuses_escapes() const { return false; }

 private:
  friend struct Context;
  virtual void on_open() {}
  virtual void on_close() {}

  Handler* below_ = nullptr;
  std::shared_ptr<Handler> while_active_;  // Itself, so that the stack never dangles.
};

// Sets a variable until the end of the block.
template <class T>
class Override {
 public:
  Override(T& slot, std::type_identity_t<T> value)
      : slot_(slot), before_(std::exchange(slot, std::move(value))) {}
  Override(const Override&) = delete;
  ~Override() { slot_ = std::move(before_); }

 private:
  T& slot_;
  T before_;
};

// A thread's state. It is trivial so that reaching it needs no initialization check.
struct Context {
  Handler* top = nullptr;
  Staging* staging = nullptr;  // The tracer, if it is the handler at the bottom.
  // In a backward pass, the first output of the forward op whose rule is running.
  ValueId differentiating = kNoValue;
  bool pushing_forward = false;
  int differentiators = 0;  // The tapes and accumulators that it has open.

  void push(std::shared_ptr<Handler> handler) { insert(&top, std::move(handler)); }
  void push_beneath(std::shared_ptr<Handler> handler);
  // Need not be the top one: generators leave their `with` blocks in any order.
  void remove(Handler& handler);

  // Whether converting the value behind the user's back would lose a derivative.
  bool differentiates(ValueId id) const;

  // Refuses `what` while a function is being traced.
  void refuse_in_trace(const char* what) const;
  // The same, if the handler's block was opened outside that function, where it sees none of it.
  void require_in_sight(const Handler& handler) const;

  // Calls `event(handler)` for the top handler, with only those beneath it on the stack.
  template <class Event>
  decltype(auto) notify(Event&& event) {
    Handler& handler = *top;
    const Override beneath(top, handler.below_);
    return event(handler);
  }

  template <class Method, class... Args>
  void tell(Method method, const Args&... args) {
    for (Handler* handler = top; handler; handler = handler->below_) (handler->*method)(args...);
  }

 private:
  static void insert(Handler** link, std::shared_ptr<Handler> handler);
};

extern constinit thread_local Context context;

// Keeps a handler on this thread's stack until the end of the block.
class Pushed {
 public:
  explicit Pushed(std::shared_ptr<Handler> handler) : handler_(*handler) {
    context.push(std::move(handler));
  }
  Pushed(const Pushed&) = delete;
  ~Pushed() { context.remove(handler_); }

 private:
  Handler& handler_;
};

// The innermost scope that is open on this thread, and a new one inside that.
std::shared_ptr<const Scope>& current_scope();
std::shared_ptr<const Scope> nested_scope(std::string name, std::optional<std::string> path = {},
                                          bool is_update = false);

// Says that a value's elements were read out of the runtime, where no gradient can follow them.
inline void note_escape(const Tensor& tensor, const char* how) {
  if (context.top) context.notify([&](Handler& handler) { handler.escape(tensor, how); });
}

}  // namespace wb
