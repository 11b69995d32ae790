#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// A file's bytes, or nothing, with errno set, if it cannot be read or is longer than `limit`.
std::optional<std::string> read_file(const std::string& path, Bytes limit = 64 * mebibyte);

/// Writes all of `text`, however long that takes. Returns 0, or the errno of the failure.
int write_fully(int descriptor, std::string_view text);

/// Each of these three writes all of the text, or fails with the cause. `print` writes to standard output.
void write_file(const std::string& path, std::string_view text);
void write_text(const os::Descriptor& file, std::string_view text, const std::string& path);
void print(std::string_view text);

}  // namespace ductile::launcher
