#include "host/cli/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>

#include "host/base/text.h"

namespace davit::cli {
namespace {

size_t Characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

std::string FormatTable(std::vector<Row> rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() ? "-" : base::Printable(row[i]);
      widths[i] = std::max(widths[i], Characters(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size()) text.append(widths[i] - Characters(row[i]) + 2, ' ');
    }
    text += '\n';
  }
  return text;
}

std::string PrintableJson(json::JsonView value) {
  const std::string_view json = value.text();
  std::string text;
  for (size_t i = 0; i < json.size(); ++i) {
    const auto byte = static_cast<unsigned char>(json[i]);
    // JSON allows DEL and U+0080 to U+009F in a string. Bytes below 0x20 can only be white space.
    if (byte == 0xC2 && static_cast<unsigned char>(json[i + 1]) < 0xA0) {
      text += fmt::format("\\u{:04x}", static_cast<unsigned char>(json[++i]));
    } else if (byte == 0x7F) {
      text += "\\u007f";
    } else if (byte >= ' ') {
      text += json[i];
    }
  }
  return text;
}

std::vector<std::string> PlainTexts(json::JsonView array) {
  std::vector<std::string> texts;
  for (const json::JsonView element : array.Elements()) texts.push_back(element.PlainText());
  return texts;
}

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void WriteFile(const std::filesystem::path& path, std::string_view content) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

}  // namespace davit::cli
