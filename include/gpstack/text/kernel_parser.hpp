// Reads a kernel from an expression such as "rbf + periodic(period=1) * matern32".
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/core/function_ref.hpp"
#include "gpstack/kernels/all.hpp"
#include "gpstack/text/expression_reader.hpp"

namespace gpstack::detail {

/// Recursive descent over
///   sum     = product {"+" product}
///   product = factor {"*" factor}
///   factor  = "(" sum ")" | "on(" list "," sum ")" | "warp(" network "," sum ")" | "sheared(" sum ")"
///             | name ["(" arguments ")"]
///
/// It is a template so that only a program that parses pays for compiling every kernel.
template <class Unused = void>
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
    using Rule = std::pair<std::string, AnyKernel (KernelParser::*)()>;
#define GPSTACK_RULE(K) leaf_rule<K>(),
    static const std::array rules{GPSTACK_FOR_EACH_KERNEL(GPSTACK_RULE) Rule{"on", &KernelParser::selection},
                                  Rule{"warp", &KernelParser::warp}, Rule{"sheared", &KernelParser::shear}};
#undef GPSTACK_RULE
    const std::size_t first = reader_.position();
    const std::string_view name = reader_.word();
    if (++kernels_ > most_kernels) reader_.refuse(first, "there are more than ", most_kernels, " kernels; use fewer");
    std::string names;
    for (const auto& [known, rule] : rules) {
      if (name == known) return (this->*rule)();
      append_item(names, known);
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

  AnyKernel shear() {
    reader_.open();
    return Sheared{rest_of_bracket()};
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

  /// A basic kernel's name is the start of its description.
  template <Kernel K>
  static auto leaf_rule() {
    const std::string description = K{}.describe();
    return std::pair(description.substr(0, description.find('(')), &KernelParser::leaf<K>);
  }

  template <Kernel K>
  AnyKernel leaf() {
    K kernel;
    std::vector<SettingValue> settings;
    if constexpr (requires { kernel.settings(); }) settings = kernel.settings();
    assign(settings, parameters_of(kernel));
    return kernel;
  }

  void assign(const std::vector<SettingValue>& fields, std::vector<Named> parameters) {
    std::erase_if(parameters, [](const Named& entry) { return entry.role.hidden; });
    std::vector<std::string_view> names;
    names.reserve(fields.size() + parameters.size());
    for (const SettingValue& field : fields) names.push_back(field.setting.name);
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
        for (const std::string_view known : names) append_item(valid, known);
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

}  // namespace gpstack::detail
