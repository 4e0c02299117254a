// The space that the search for starts moves in: which coordinates are lengthscales, cycles, variances and the noise.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// Whether a start may choose any value for the parameter.
inline bool is_open(const Named& entry) {
  return entry.learned() && !entry.parameter->is_given() && !entry.parameter->rules().bounded();
}

/// One coordinate, and the input column that it belongs to if there is one.
struct Axis {
  Index index{};
  std::optional<Index> column{};
};

/// What the search may set in one basic kernel of an expression, or in one component of a spectral mixture.
struct Component {
  /// The start of its parameters' names, and its row in their tables.
  std::string path{};
  Index row{};
  std::vector<Axis> lengths{};
  /// Periods or frequencies.
  std::vector<Axis> cycles{};
  /// Its own variance, or that of the product that it is a factor of.
  std::optional<Index> variance{};
  /// It has a period, so its lengthscales are shares of a cycle and not distances.
  bool periodic{};
  /// It is an oscillator, whose period is searched as a length.
  bool resonant{};
  std::optional<Index> quality{};

  bool is_free_resonance() const { return resonant && lengths.size() == 1 && variance; }
};

/// The indices of the coordinates, by meaning. They are read from the parameters' roles, so a user's kernel is searched
/// like any other. What the user gave is listed under `given` alone, and what is fixed has no coordinate.
struct SearchSpace {
  std::vector<Component> components{};
  std::vector<Index> variances{};
  std::optional<Index> noise{};
  /// The noises of observed slopes, which are searched together with that of the values.
  std::vector<Index> slope_noises{};
  std::vector<Index> mean{};
  std::vector<Index> given{};
  /// A limit on the variances' coordinates, beside their own bounds.
  double largest_variance{HUGE_VAL};

  SearchSpace(const ParameterList& parameters, Index columns) {
    std::vector<Coordinate> coordinates;
    std::vector<std::pair<const Named*, Index>> owners;
    for (const Named& entry : parameters) {
      if (!entry.learned()) continue;
      const Index first = std::ssize(coordinates);
      append_coordinates(coordinates, entry);
      if (is_variance(entry)) owners.emplace_back(&entry, first);
      for (Index i = first; i < std::ssize(coordinates); ++i) add(entry, i - first, i, columns);
    }
    for (Component& component : components) {
      for (const Named& entry : parameters) component.periodic |= entry.role.period && path_of(entry) == component.path;
      find_variance(component, owners);
    }
  }

  bool is_empty() const { return components.empty() && !has_noise(); }
  bool has_noise() const { return noise || !slope_noises.empty(); }

  Index length_count() const {
    Index count = 0;
    for (const Component& component : components) count += std::ssize(component.lengths);
    return count;
  }

  /// The log lengthscale beyond which a column is as good as switched off. Its effect goes as variance / lengthscale².
  double idle_length(const Vector& point) const {
    double largest = 0;
    for (const Index i : variances) largest = std::max(largest, point(i));
    return 3 + largest / 2;
  }

 private:
  static std::string path_of(const Named& entry) { return entry.name.substr(0, entry.name.rfind('.') + 1); }
  static bool is_variance(const Named& entry) {
    return entry.name.starts_with("kernel.") && entry.role.about == Role::About::outputs && entry.logarithmic();
  }

  /// Entry `position` of the parameter is coordinate `index`.
  void add(const Named& entry, Index position, Index index, Index columns) {
    const bool cycle = entry.role.period || entry.role.frequency;
    if (entry.parameter->is_given()) {
      given.push_back(index);
    } else if (entry.name.starts_with("mean.")) {
      mean.push_back(index);
    } else if (entry.name == "slope_variance") {
      slope_noises.push_back(index);
    } else if (!entry.name.starts_with("kernel.")) {
      if (entry.role.about == Role::About::outputs && entry.logarithmic()) noise = index;
    } else if (is_variance(entry)) {
      variances.push_back(index);
    } else if (cycle || (entry.role.about == Role::About::inputs && entry.logarithmic())) {
      // A list has an entry for each column. A table has a row for each component.
      const Matrix& value = entry.parameter->value();
      const Index width = entry.columns ? std::ssize(*entry.columns) : columns;
      const bool table = value.cols() == width;
      const Index own = table ? position / value.rows() : position;
      Axis axis{index};
      if (table || value.size() == width) axis.column = entry.columns ? (*entry.columns)[to_size(own)] : own;
      Component& component = component_at(path_of(entry), table ? position % value.rows() : 0);
      (cycle ? component.cycles : component.lengths).push_back(axis);
      component.resonant = entry.role.resonance;
    } else if (entry.role.resonance && !components.empty() && components.back().path == path_of(entry)) {
      components.back().quality = index;
    }
  }

  Component& component_at(const std::string& path, Index row) {
    for (Component& component : components) {
      if (component.path == path && component.row == row) return component;
    }
    return components.emplace_back(Component{path, row});
  }

  /// The variance whose name has most in common with the component's is the nearest in the expression.
  static void find_variance(Component& component, const std::vector<std::pair<const Named*, Index>>& owners) {
    Index longest = -1;
    for (const auto& [entry, first] : owners) {
      const std::string path = path_of(*entry);
      const Index common =
          std::mismatch(path.begin(), path.end(), component.path.begin(), component.path.end()).first - path.begin();
      if (common <= longest) continue;
      longest = common;
      component.variance = first + std::min(component.row, entry->parameter->size() - 1);
      if (entry->parameter->is_given()) component.variance.reset();
    }
  }
};

}  // namespace gpstack::detail
