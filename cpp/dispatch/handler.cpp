#include "dispatch/handler.h"

#include "dispatch/differentiator.h"

namespace wb {

// Each handler calls the next, so without a bound an op could overflow the thread's stack.
constexpr int kMaxHandlers = 128;

constinit thread_local Context context;

std::shared_ptr<const Scope>& current_scope() {
  static thread_local std::shared_ptr<const Scope> scope;
  return scope;
}

std::shared_ptr<const Scope> nested_scope(std::string name, std::optional<std::string> path,
                                          bool is_update) {
  return std::make_shared<const Scope>(
      Scope{fresh_id(), std::move(name), current_scope(),
            context.top ? host::current_position() : host::SourcePosition(), std::move(path),
            is_update || (current_scope() && current_scope()->is_update)});
}

void Context::insert(Handler** link, std::shared_ptr<Handler> handler) {
  if (handler->while_active_) fail(ErrorKind::runtime, "its `with` block is already open");
  int open = 0;
  for (const Handler* one = context.top; one; one = one->below_) ++open;
  if (open >= kMaxHandlers) {
    fail(ErrorKind::runtime, "a thread can have at most ", kMaxHandlers,
         " tapes, accumulators and recordings open at once");
  }
  if (context.staging) context.staging->require_sizes("a derivative");
  handler->below_ = std::exchange(*link, handler.get());
  (*link)->while_active_ = std::move(handler);
  (*link)->on_open();
}

bool Context::differentiates(ValueId id) const {
  for (const Handler* one = top; one; one = one->below_) {
    if (one->excuses_escapes()) return false;
    if (one->differentiates(id)) return true;
  }
  return staging && Differentiator::any_differentiates(id, Differentiator::Threads::own);
}

void Context::push_beneath(std::shared_ptr<Handler> handler) {
  refuse_in_trace("a recording cannot be opened");
  Handler** link = &top;
  while (*link) link = &(*link)->below_;
  insert(link, std::move(handler));
}

void Context::refuse_in_trace(const char* what) const {
  if (staging) fail(ErrorKind::runtime, what, " inside a traced function; do that outside it");
}

void Context::require_in_sight(const Handler& handler) const {
  if (!staging || !handler.while_active_) return;
  const Handler* found = top;
  while (found && found != &handler) found = found->below_;
  if (!found) refuse_in_trace("a tape that was opened outside cannot be used");
}

void Context::remove(Handler& handler) {
  Handler** link = &top;
  while (*link && *link != &handler) link = &(*link)->below_;
  if (!*link) fail(ErrorKind::runtime, "it has no `with` block open on this thread");
  *link = handler.below_;
  handler.on_close();
  handler.while_active_.reset();
}

}  // namespace wb
