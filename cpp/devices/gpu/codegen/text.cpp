#include "devices/gpu/codegen/text.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace wb::gpu {
namespace {

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

size_t end_of_word(std::string_view text, size_t start) {
  return std::find_if_not(text.begin() + start, text.end(), is_letter) - text.begin();
}

std::string word_before(std::string_view text, size_t end) {
  size_t start = end;
  while (is_letter(text[start - 1])) --start;
  return std::string(text.substr(start, end - start));
}

// Empty if the line starts no definition.
std::string name_in(std::string_view line) {
  constexpr std::string_view kDefine = "#define ";
  if (line.starts_with(kDefine)) return word_before(line, end_of_word(line, kDefine.size()));
  if (line.starts_with("typedef ")) return word_before(line, line.rfind(';'));
  return line.starts_with("FUNCTION ") ? word_before(line, line.find('(')) : "";
}

}  // namespace

std::string renamed(std::string_view text, const Renaming& renaming) {
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::max(end_of_word(text, at), at + 1);
    auto found = renaming.end();
    for (size_t brackets = 3; brackets-- > 0 && found == renaming.end();) {
      found = renaming.find(text.substr(at, end - at + brackets));
    }
    if (found == renaming.end()) {
      result += text.substr(at, end - at);
      at = end;
      continue;
    }
    const auto& [key, replacement] = *found;
    result += replacement;
    at = end + (key.ends_with("()") ? 2 : 0);
    if (replacement.empty() && text.substr(at).starts_with(' ')) ++at;
  }
  return result;
}

std::vector<Definition> definitions_in(std::string_view source) {
  std::vector<Definition> definitions;
  std::istringstream lines{std::string(source)};
  for (std::string line; std::getline(lines, line);) {
    if (std::string name = name_in(line); !name.empty()) {
      definitions.push_back({std::move(name), line + "\n"});
    } else if (line.starts_with(' ') || line.starts_with('}')) {
      definitions.back().text += line + "\n";
    }
  }
  return definitions;
}

std::string used_by(std::string_view text, const std::vector<Definition>& definitions) {
  std::string used;
  // A definition comes before its uses, so one walk backwards finds them all.
  for (auto one = definitions.rbegin(); one != definitions.rend(); ++one) {
    if (has_word(text, one->name) || has_word(used, one->name)) used.insert(0, one->text);
  }
  return used;
}

bool has_word(std::string_view text, std::string_view word) {
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    const bool starts_a_word = at == 0 || !is_letter(text[at - 1]);
    if (starts_a_word && end_of_word(text, at) == at + word.size()) return true;
  }
  return false;
}

}  // namespace wb::gpu
