// Kernels chosen at run time, from an expression such as "rbf + periodic(period=1) * matern32".
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/kernels/all.hpp"
#include "gpstack/kernels/expression_reader.hpp"

namespace gpstack {
namespace detail {

/// Recursive descent over
///   sum     = product {"+" product}
///   product = factor {"*" factor}
///   factor  = "(" sum ")" | "on(" list "," sum ")" | "warp(" network "," sum ")" | name ["(" arguments ")"]
class KernelParser {
 public:
  static constexpr int most_kernels = 256;
  static constexpr std::size_t most_layers = 64;

  explicit KernelParser(std::string_view source) : reader_(source) {}

  AnyKernel parse() {
    AnyKernel kernel = sum();
    if (!reader_.at_end()) reader_.refuse(reader_.position(), "expected '+', '*' or the end");
    return kernel;
  }

 private:
  /// An argument that is part of a kernel's structure.
  struct Field {
    Setting setting{};
    Index* value{};
  };

  AnyKernel sum() { return chain<Sum>('+', &KernelParser::product); }
  AnyKernel product() { return chain<Product>('*', &KernelParser::factor); }

  template <class Whole>
  AnyKernel chain(char symbol, AnyKernel (KernelParser::*part)()) {
    std::vector<AnyKernel> parts;
    parts.push_back((this->*part)());
    while (reader_.accept(symbol)) parts.push_back((this->*part)());
    if (parts.size() == 1) return std::move(parts.front());
    return Whole(std::move(parts));
  }

  AnyKernel factor() {
    if (reader_.next_is('(')) {
      reader_.open();
      return rest_of_bracket();
    }
    using Rule = std::pair<std::string_view, AnyKernel (KernelParser::*)()>;
    static constexpr std::array rules{Rule{"rbf", &KernelParser::leaf<RBF>},
                                      Rule{"matern12", &KernelParser::leaf<Matern12>},
                                      Rule{"matern32", &KernelParser::leaf<Matern32>},
                                      Rule{"matern52", &KernelParser::leaf<Matern52>},
                                      Rule{"rational_quadratic", &KernelParser::leaf<RationalQuadratic>},
                                      Rule{"periodic", &KernelParser::leaf<Periodic>},
                                      Rule{"linear", &KernelParser::leaf<Linear>},
                                      Rule{"polynomial", &KernelParser::leaf<Polynomial>},
                                      Rule{"constant", &KernelParser::leaf<Constant>},
                                      Rule{"white", &KernelParser::leaf<White>},
                                      Rule{"spectral_mixture", &KernelParser::leaf<SpectralMixture>},
                                      Rule{"arc_cosine", &KernelParser::leaf<ArcCosine>},
                                      Rule{"coregion", &KernelParser::leaf<Coregion>},
                                      Rule{"on", &KernelParser::selection},
                                      Rule{"warp", &KernelParser::warp}};
    const std::size_t first = reader_.position();
    const std::string_view name = reader_.word();
    if (++kernels_ > most_kernels) reader_.refuse(first, "there are more than ", most_kernels, " kernels; use fewer");
    std::string names;
    for (const auto& [known, rule] : rules) {
      if (name == known) return (this->*rule)();
      names += text(names.empty() ? "" : ", ", known);
    }
    if (name == "function" || name == "stationary") {
      reader_.refuse(first, '"', name, "\" stands for a kernel written in C++, which text cannot rebuild; ",
                     "construct that kernel in code, and combine it with parsed ones by + and *");
    }
    reader_.refuse(first, name.empty() ? "expected a kernel" : text("there is no kernel named \"", name, '"'),
                   "; the names are: ", names);
  }

  AnyKernel rest_of_bracket() {
    AnyKernel kernel = sum();
    reader_.close();
    return kernel;
  }

  AnyKernel selection() {
    reader_.open();
    std::vector<Index> columns = reader_.whole_numbers({"a column", 0, 1'000'000'000});
    reader_.expect(',');
    return On(std::move(columns), rest_of_bracket());
  }

  AnyKernel warp() {
    reader_.open();
    Network map = network();
    reader_.expect(',');
    return Warp{std::move(map), rest_of_bracket()};
  }

  Network network() {
    const std::size_t first = reader_.position();
    if (reader_.word() != "network") reader_.refuse(first, "expected a map, such as network(widths=[32, 32, 2])");
    std::vector<Index> widths;
    double bound = Network::usual_bound;
    arguments({"widths", "bound"}, [&](std::size_t which) {
      const std::size_t place = reader_.position();
      if (which == 0) widths = reader_.whole_numbers(Network::layer_widths);
      if (which == 1) bound = reader_.number();
      if (widths.size() > most_layers) reader_.refuse(place, "there are more than ", most_layers, " layers; use fewer");
      if (bound <= 0) reader_.refuse(place, "bound is ", bound, "; it must be above zero");
    });
    if (widths.empty()) reader_.refuse(first, "a network needs its widths, as in network(widths=[32, 32, 2])");
    return {.widths = std::move(widths), .bound = bound};
  }

  static std::vector<Field> fields_of(const auto&) { return {}; }
  static std::vector<Field> fields_of(Polynomial& k) { return {{Polynomial::degrees, &k.degree}}; }
  static std::vector<Field> fields_of(SpectralMixture& k) {
    return {{SpectralMixture::component_counts, &k.components}};
  }
  static std::vector<Field> fields_of(ArcCosine& k) { return {{ArcCosine::orders, &k.order}}; }
  static std::vector<Field> fields_of(Coregion& k) { return {{Coregion::sizes, &k.size}, {Coregion::ranks, &k.rank}}; }

  template <Kernel K>
  AnyKernel leaf() {
    K kernel;
    assign(fields_of(kernel), parameters_of(kernel));
    return kernel;
  }

  void assign(const std::vector<Field>& fields, std::vector<Named> parameters) {
    std::erase_if(parameters, [](const Named& entry) { return entry.role.hidden; });
    std::vector<std::string_view> names;
    names.reserve(fields.size() + parameters.size());
    for (const Field& field : fields) names.push_back(field.setting.name);
    for (const Named& entry : parameters) names.emplace_back(entry.name);
    arguments(names, [&](std::size_t which) {
      if (which < fields.size()) {
        *fields[which].value = reader_.whole_number(fields[which].setting);
      } else {
        read_parameter(parameters[which - fields.size()]);
      }
    });
  }

  void read_parameter(const Named& entry) {
    const std::size_t first = reader_.position();
    *entry.parameter = reader_.value();
    try {
      check_rules(entry);
      check_values(entry);
    } catch (const InputError& error) {
      const std::string_view message = error.what();
      reader_.refuse(first, message.substr(message.find(entry.name)));
    }
  }

  /// An optional bracket of `name=value` pairs. `read` is given the number of each name, and reads its value.
  void arguments(const std::vector<std::string_view>& names, FunctionRef<void(std::size_t)> read) {
    if (!reader_.next_is('(')) return;
    reader_.open();
    std::vector<std::string_view> seen;
    while (seen.empty() ? !reader_.next_is(')') : reader_.accept(',')) {
      const std::size_t first = reader_.position();
      const std::string_view name = reader_.word();
      const auto found = std::find(names.begin(), names.end(), name);
      if (found == names.end()) {
        std::string valid;
        for (const std::string_view known : names) valid += text(valid.empty() ? "" : ", ", known);
        reader_.refuse(first, name.empty() ? "expected name=value" : text("there is no argument named \"", name, '"'),
                       "; the names are: ", valid);
      }
      if (std::find(seen.begin(), seen.end(), name) != seen.end()) reader_.refuse(first, name, " is given twice");
      seen.push_back(name);
      reader_.expect('=');
      read(static_cast<std::size_t>(found - names.begin()));
    }
    reader_.close();
  }

  ExpressionReader reader_;
  int kernels_{};
};

}  // namespace detail

/// The kernel that the expression describes; docs/kernels.md has the grammar. A mistake throws an `InputError` that
/// points at its position.
inline AnyKernel parse_kernel(std::string_view expression) { return detail::KernelParser(expression).parse(); }

}  // namespace gpstack
