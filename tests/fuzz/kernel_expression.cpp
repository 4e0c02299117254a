// Any text is either refused with an InputError, or gives a kernel whose description parses to itself.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "gpstack/runtime.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpstack;
  std::optional<AnyKernel> kernel;
  try {
    kernel = parse_kernel({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  const std::string description = kernel->describe();
  if (parse_kernel(description).describe() != description) std::abort();
  try {
    set_memory_limit(1U << 20U);
    const Matrix x{{0, 1, 2}, {1, 0.5, 0}};
    kernel->initialize({.inputs = x, .scales = Scales::of(x)});
  } catch (const Error&) {
    return 0;
  }
  if (kernel->describe() != description) std::abort();
  return 0;
}
