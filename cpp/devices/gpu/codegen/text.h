// Edits of kernel source, which need to know only what a word and a definition are.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wb::gpu {

// From a word to what takes its place. A key of `word(` applies only before a bracket, which stays,
// and one of `word()` takes the brackets with it.
using Renaming = std::map<std::string, std::string, std::less<>>;

std::string renamed(std::string_view text, const Renaming& renaming);

struct Definition {
  std::string name, text;
};

// Each `#define`, `typedef` and `FUNCTION` of a source whose other lines are indented.
std::vector<Definition> definitions_in(std::string_view source);

// Those that `text` uses, directly or through others, in their order.
std::string used_by(std::string_view text, const std::vector<Definition>& definitions);

bool has_word(std::string_view text, std::string_view word);

}  // namespace wb::gpu
