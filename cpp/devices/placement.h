// The devices of this process, and the choice of which one runs an op.
#pragma once

#include <span>
#include <string_view>

#include "devices/device.h"

namespace wb {

std::span<Device* const> devices();
Device& default_device();

// Accepts a full name ("cpu:0") or a kind alone ("cpu").
Device& find_device(std::string_view name);

// An op runs where its first input lives.
inline Device& place(const Call& call) {
  return call.inputs.empty() ? default_device() : call.inputs[0].device();
}

}  // namespace wb
