// Formats command output. Text from plugins and clusters is untrusted, so it is escaped.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "host/json/json_view.h"

namespace davit::cli {

using Row = std::vector<std::string>;

// Aligned columns. Cells are made printable, and an empty one shows as a dash.
std::string FormatTable(std::vector<Row> rows, std::string_view indent = {});

// The same value on one line, with every control character escaped.
std::string PrintableJson(json::JsonView value);

std::vector<std::string> PlainTexts(json::JsonView array);

// Writes to standard output, and throws if that fails: a full disk must not give exit status 0.
void Print(std::string_view text);

// Creates the folders on the way. Throws if it fails.
void WriteFile(const std::filesystem::path& path, std::string_view content);

}  // namespace davit::cli
