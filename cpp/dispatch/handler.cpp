#include "dispatch/handler.h"

namespace wb {

constinit thread_local Context context;

std::shared_ptr<const Scope>& current_scope() {
  static thread_local std::shared_ptr<const Scope> scope;
  return scope;
}

std::shared_ptr<const Scope> nested_scope(std::string name) {
  return std::make_shared<const Scope>(
      Scope{fresh_id(), std::move(name), current_scope(),
            context.top ? host::current_position() : host::SourcePosition()});
}

void Context::insert(Handler** link, std::shared_ptr<Handler> handler) {
  if (handler->while_active_) fail(ErrorKind::runtime, "its `with` block is already open");
  handler->below_ = std::exchange(*link, handler.get());
  (*link)->while_active_ = std::move(handler);
}

void Context::push_beneath(std::shared_ptr<Handler> handler) {
  Handler** link = &top;
  while (*link) link = &(*link)->below_;
  insert(link, std::move(handler));
}

void Context::remove(Handler& handler) {
  Handler** link = &top;
  while (*link && *link != &handler) link = &(*link)->below_;
  if (!*link) fail(ErrorKind::runtime, "it has no `with` block open on this thread");
  *link = handler.below_;
  handler.while_active_.reset();
}

}  // namespace wb
