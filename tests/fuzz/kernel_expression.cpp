// Any text is either refused with an InputError, or gives a kernel whose description parses to itself. Each
// model then either refuses that kernel with an Error, or takes a few rows with it and predicts.
#include <array>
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

  constexpr std::array kinds{"exact", "series", "neighbours", "deep"};
  try {
    AnyModel model = make_model({.model = kinds[size % kinds.size()],
                                 .kernel = {reinterpret_cast<const char*>(data), size},
                                 .layers = {.inducing = 2}});
    const Matrix x{{0, 1, 2}, {1, 0, 0}, {2, 1, 1}};
    const Vector y{{0.5, -1.0, 2.0}};
    model.kind() == "deep" ? model.fit(x, y, {.steps = 1}) : model.condition(x, y);
    if (!model.predict(x).variance.allFinite()) std::abort();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
