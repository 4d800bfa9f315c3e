// Everything that decides a result, as bytes. Floats count by their bits, since 0.0 is not -0.0.
#pragma once

#include <string>

#include "core/op.h"

namespace wb {

class Fingerprint {
 public:
  template <class T>
    requires std::is_scalar_v<T>
  void add(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void add(None) {}
  template <class T>
  void add(const std::shared_ptr<T>& object) {
    add(object.get());
  }
  void add(const KeyItem& item) {
    add(item.kind), add(item.step);
    for (const auto& bound : {item.start, item.stop})
      add(bound.has_value()), add(bound.value_or(0));
  }
  void add(const Attr& attr) {
    add(attr.variant().index());
    std::visit([&](const auto& value) { add(value); }, attr.variant());
  }
  template <std::ranges::range Range>
  void add(const Range& items) {
    add(items.size());
    for (const auto& item : items) add(item);
  }

  std::string bytes;
};

}  // namespace wb
