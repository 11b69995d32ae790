#pragma once

#include <span>
#include <vector>

namespace ductile::image {

/// A function of the C library, and the replacement that its callers are to reach.
struct Redirection {
  template <class Function>
  Redirection(const char* name, Function* replacement, Function*& original, const char* version = nullptr)
      : name(name),
        version(version),
        replacement(reinterpret_cast<void*>(replacement)),
        original(reinterpret_cast<void**>(&original)) {}

  const char* name;
  /// The symbol's version, or null for the newest.
  const char* version;
  void* replacement;
  /// Where `redirect` stores the address of the C library's function.
  void** original;
};

using Redirections = std::vector<Redirection>;

/// The C library's function in whose place `replacement` is called. So each function needs a replacement of
/// its own.
template <auto replacement>
inline constinit decltype(replacement) original = nullptr;

template <auto replacement>
Redirection redirect_to(const char* name, const char* version = nullptr) {
  return {name, replacement, original<replacement>, version};
}

/// Rewrites the addresses that the loader has bound so far, and the C library's symbol table for those that
/// it binds later. No code is changed, and calls within the C library stay as they are. Exporting the names
/// would miss a program that loads MPI late, and an audit module would miss one that is built with -fno-plt.
void redirect(std::span<const Redirection> redirections);

/// The same for functions that this library exports, each with its replacement.
void redirect_own(std::span<const std::pair<void*, void*>> functions);

/// Puts the C library's functions back. The replacements must stay loaded, since a pointer to one may be
/// kept.
void withdraw(std::span<const Redirection> redirections);

}  // namespace ductile::image
