#include "devices/gpu/codegen/text.h"

#include <algorithm>
#include <cctype>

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

// Empty if it is no definition.
std::string name_in(std::string_view text) {
  constexpr std::string_view kDefine = "#define ";
  if (text.starts_with(kDefine)) return word_before(text, end_of_word(text, kDefine.size()));
  if (text.starts_with("typedef ")) return word_before(text, text.rfind(';'));
  return text.starts_with("FUNCTION ") ? word_before(text, text.find('(')) : "";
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
  for (size_t start = 0, end = 0; start < source.size(); start = end) {
    // It runs to the next line that is neither indented, nor a closing brace, nor a gap in a body.
    do {
      end = std::min(source.find('\n', end), source.size() - 1) + 1;
    } while (source.substr(end).starts_with(' ') || source.substr(end).starts_with('}') ||
             source.substr(end).starts_with("\n "));
    const std::string text(source.substr(start, end - start));
    if (const std::string name = name_in(text); !name.empty()) definitions.push_back({name, text});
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
