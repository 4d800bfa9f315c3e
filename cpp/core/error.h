// Bad input is always an exception: aborting would take a notebook's kernel down.
#pragma once

#include <exception>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

namespace wb {

// Each kind becomes the Python exception of the same name.
enum class ErrorKind { value, type, index, overflow, memory, buffer, runtime };

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string cause) : kind_(kind), cause_(std::move(cause)), text_(cause_) {}

  // Names the op at fault. The last caller wins, so a composed op is named instead of its parts.
  void blame(std::string_view op) { text_ = std::string(op) + ": " + cause_; }

  void add_note(std::string_view note) {
    for (std::string* text : {&cause_, &text_}) text->append(" (").append(note).append(")");
  }

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return text_.c_str(); }

  // The host's own exception, if this only carries one from thread to thread.
  std::shared_ptr<void> original;

 private:
  ErrorKind kind_;
  std::string cause_;
  std::string text_;
};

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, joined(parts...));
}

// Runs `body`, putting `name` in front of any error it raises.
template <class Body>
decltype(auto) blaming(const char* name, Body&& body) {
  try {
    return body();
  } catch (Error& error) {
    error.blame(name);
    throw;
  }
}

}  // namespace wb
