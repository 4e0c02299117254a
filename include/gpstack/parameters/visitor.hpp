// How a part names its parameters. The one visitor serves printing, `get`, `set`, optimisers and files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/core/errors.hpp"
#include "gpstack/parameters/parameter.hpp"

namespace gpstack {

/// What a parameter is to its part.
struct Role {
  enum class Sign : std::uint8_t { any, positive, non_negative };
  /// When one kernel serves all layers, values about inputs go to the first and values about outputs to the last.
  enum class About : std::uint8_t { shape, inputs, outputs };

  Sign sign{Sign::any};
  About about{About::shape};
  /// How far a positive parameter is searched, in multiples of its unit, unless the user gives bounds.
  double lowest{1e-8};
  double highest{1e8};
  /// The length of a cycle, which is searched by the phase that it gives across the data.
  bool period{};
  /// Never learned.
  bool constant{};
  /// Saved, but neither printed nor listed.
  bool hidden{};
  /// Square lower triangular blocks, side by side.
  bool triangular{};
  /// Each entry's gradient is written by one task only, so threads need no copies of it.
  bool exclusive{};
  /// Cycles per unit of an input column. A fit looks for its start in the spectrum of the targets.
  bool frequency{};
  /// The period or the quality of a resonance. A fit looks for its start in what the rest of a series' model leaves.
  bool resonance{};
};

namespace role {

inline constexpr Role real{};
inline constexpr Role positive{.sign = Role::Sign::positive};
/// A real value that is tied to the input columns.
inline constexpr Role weight{.about = Role::About::inputs};
inline constexpr Role length{
    .sign = Role::Sign::positive, .about = Role::About::inputs, .lowest = 1e-10, .highest = 1e6};
inline constexpr Role period{
    .sign = Role::Sign::positive, .about = Role::About::inputs, .lowest = 1e-10, .highest = 1e6, .period = true};
/// The period of an oscillation that dies away, and so holds no phase across the data.
inline constexpr Role damped_period{
    .sign = Role::Sign::positive, .about = Role::About::inputs, .lowest = 1e-10, .highest = 1e6, .resonance = true};
inline constexpr Role quality{.sign = Role::Sign::positive, .lowest = 1e-3, .resonance = true};
inline constexpr Role frequency{.about = Role::About::inputs, .frequency = true};
inline constexpr Role variance{
    .sign = Role::Sign::positive, .about = Role::About::outputs, .lowest = 1e-12, .highest = 1e30};
/// A variance that may be fixed at zero.
inline constexpr Role noise{.sign = Role::Sign::non_negative, .about = Role::About::outputs, .lowest = 1e-10};
/// A constant that a part takes from the inputs, such as their centre.
inline constexpr Role origin{.about = Role::About::inputs, .constant = true, .hidden = true};

}  // namespace role

namespace detail {

/// A parameter as a visit finds it, with its full name, such as "kernel.lengthscale".
struct Named {
  std::string name{};
  Parameter* parameter{};
  Role role{};
  /// The model's input columns that its part reads. Unset means all of them, and empty that it reads learned features.
  std::optional<std::vector<Index>> columns{};

  bool logarithmic() const { return role.sign != Role::Sign::any || parameter->rules().positive; }
  bool learned() const { return !role.constant && parameter->is_learned(); }
};

}  // namespace detail

/// What a part's `visit` is given. The part calls it once for each parameter, and passes `enter(name)` on to each part
/// that it contains.
class Visitor {
 public:
  explicit Visitor(std::vector<detail::Named>& found, std::string prefix = {})
      : found_(&found), prefix_(std::move(prefix)) {}

  void operator()(std::string_view name, Parameter& parameter, const Role& role = role::real) const {
    found_->push_back({detail::text(prefix_, name), &parameter, role, columns_});
  }
  /// The visitor for a member part, one level down.
  template <detail::Printable Name>
  Visitor enter(const Name& name) const {
    Visitor inner = *this;
    inner.prefix_ += detail::text(name, '.');
    return inner;
  }
  /// The visitor for a member part that reads only these of the present columns, or none of them directly.
  Visitor on(const std::vector<Index>& columns) const {
    Visitor inner = *this;
    std::vector<Index>& chosen = inner.columns_.emplace();
    for (const Index column : columns) {
      if (!columns_) chosen.push_back(column);
      if (columns_ && column >= 0 && column < std::ssize(*columns_))
        chosen.push_back((*columns_)[detail::to_size(column)]);
    }
    return inner;
  }

 private:
  std::vector<detail::Named>* found_;
  std::string prefix_;
  std::optional<std::vector<Index>> columns_;
};

/// A type whose `visit` names all of its parameters, in the same order each time, and changes nothing.
template <class P>
concept Visitable = requires(P& part, const Visitor& visitor) { part.visit(visitor); };

namespace detail {

template <Visitable P>
std::vector<Named> parameters_of(P& part, std::string prefix = {}) {
  std::vector<Named> found;
  part.visit(Visitor(found, std::move(prefix)));
  return found;
}

/// For reading only. A visit changes nothing, and this spares every part a second, const `visit`.
template <Visitable P>
std::vector<Named> parameters_of(const P& part, std::string prefix = {}) {
  return parameters_of(const_cast<P&>(part), std::move(prefix));
}

}  // namespace detail
}  // namespace gpstack
