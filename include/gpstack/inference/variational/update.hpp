// One step of all of a deep GP's parameters along a gradient, on all threads.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gpstack/inference/variational/natural_gradient.hpp"
#include "gpstack/inference/variational/variational.hpp"
#include "gpstack/optimize/coordinates.hpp"

namespace gpstack::detail {

/// The sizes of one step.
struct StepSizes {
  AdamStep adam;
  /// The natural-gradient step γ.
  double natural{};
  /// For the latent inputs of the batch's rows, which have had fewer steps than all else.
  AdamStep of_rows;
};

/// Moves each learned parameter in the way that suits it:
///
///   the last layer's q                 a natural gradient
///   any other q_mean, and a skip       SOAP
///   the diagonals of a mean field      Adam, on their logarithms
///   latent inputs                      Adam, in the batch's rows alone
///   all else                           Adam
///
/// It points into the parameters, whose shapes must not change while it lives.
class Update {
 public:
  /// With `natural`, the last layer's q takes natural-gradient steps, unless it is fixed or constrained.
  Update(LayeredSpec& spec, const MeanFields& mean_fields, const ParameterList& parameters, Training& training,
         bool natural, bool gaussian)
      : training_(training) {
    LayerParts& last = spec.layers.back();
    const auto is_last_q = [&](const Named& entry) {
      return entry.parameter == &last.q_mean || entry.parameter == &last.q_root;
    };
    natural = natural && !mean_fields.back();
    for (const Named& entry : parameters) natural = natural && (!is_last_q(entry) || is_free(entry));
    if (natural) add_natural_steps(last, gaussian ? 0 : 0.5);

    std::vector<Coordinate> coordinates;
    for (const Named& entry : parameters) {
      if (!entry.learned() || (natural && is_last_q(entry))) continue;
      if (spec.embedding && spec.embedding->is_learned_by_row(*entry.parameter)) {
        add_row_steps(entry);
      } else if (!is_free(entry) || !add_layer_steps(entry, spec.layers, mean_fields)) {
        append_coordinates(coordinates, entry);
      }
    }
    add_coordinate_steps(coordinates);
  }

  /// `ids` are the batch's rows.
  void apply(Vector& gradient, const StepSizes& sizes, std::span<const Index> ids, Workers& workers) const {
    const Step step{sizes, {gradient.data()}, {training_.first_moment.data()}, {training_.second_moment.data()}, ids};
    workers.run(std::ssize(tasks_), operations_,
                [&](Index task, Scratch& scratch) { tasks_[to_size(task)](step, scratch); });
  }

 private:
  struct Step {
    const StepSizes& sizes;
    /// Adam's moments are laid out as the gradient is.
    Gradient gradient;
    Gradient first;
    Gradient second;
    std::span<const Index> ids;

    void move(const Coordinate& c, const AdamStep& adam) const {
      const double now = c.get();
      const double next =
          now + adam.move(beyond_rounding(c.slope(gradient.data)), first.data[c.slot], second.data[c.slot]);
      c.set(std::clamp(next, std::min(c.lower, now), std::max(c.upper, now)));
    }
  };

  /// Adam would magnify mere rounding into a step, which can land on a kernel's kink.
  static double beyond_rounding(double slope) { return std::abs(slope) > 1e-7 ? slope : 0; }
  static bool is_free(const Named& entry) {
    return entry.learned() && !entry.logarithmic() && !entry.parameter->rules().bounded();
  }

  void add(double operations, std::function<void(const Step&, Scratch&)> task) {
    operations_ += operations;
    tasks_.push_back(std::move(task));
  }

  /// Returns false if the parameter is none of the layers' matrices.
  bool add_layer_steps(const Named& entry, const std::vector<LayerParts>& layers, const MeanFields& mean_fields) {
    Parameter& p = *entry.parameter;
    for (std::size_t l = 0; l < layers.size(); ++l) {
      const LayerParts& layer = layers[l];
      if (&p == &layer.q_root && mean_fields[l]) {
        add_diagonal_steps(p);
      } else if (&p == &layer.q_root) {
        add_triangle_steps(p);
      } else if (&p == &layer.q_mean) {
        add_matrix_step(entry, mean_fields[l] && (layer.has_skip() || !layer.hidden) ? defaults::mean_field_stride : 1,
                        true);
      } else if (&p == &layer.skip) {
        add_matrix_step(entry, defaults::skip_stride(p.value().rows()), true);
      } else if (&p == &layer.inducing) {
        add_matrix_step(entry, 1, false);
      } else {
        continue;
      }
      return true;
    }
    return false;
  }

  void add_natural_steps(LayerParts& layer, double least_pivot) {
    const Index m = layer.size();
    for (Index w = 0; w < layer.width(); ++w) {
      add(product_of(2, m, m, m), [&layer, m, w, least_pivot](const Step& step, Scratch& scratch) {
        natural_step(view(layer.q_mean.mutable_value()).col_range(w, 1),
                     view(layer.q_root.mutable_value()).col_range(w * m, m),
                     step.gradient.matrix(layer.q_mean).col_range(w, 1),
                     step.gradient.matrix(layer.q_root).col_range(w * m, m), step.sizes.natural, least_pivot, scratch);
      });
    }
  }

  /// The matrix moves in units of `stride` times its own. Unless it is `turned`, SOAP has no axes and is plain Adam.
  void add_matrix_step(const Named& entry, double stride, bool turned) {
    Parameter& p = *entry.parameter;
    const Index rows = p.value().rows();
    const Index cols = p.value().cols();
    Matrix units(rows, cols);
    for (Index i = 0; i < units.size(); ++i) units(i) = stride * p.unit(i % rows, i / rows);
    training_.axes.try_emplace(entry.name, turned ? Soap::of_shape(rows, cols) : Soap{});
    add(product_of(rows, cols, turned ? 6 * (rows + cols) : 50),
        [&p, &axes = training_.axes, name = entry.name, units](const Step& step, Scratch& scratch) {
          const View<double> slopes = step.gradient.matrix(p);
          for (Index i = 0; i < units.size(); ++i) slopes.data[i] = beyond_rounding(slopes.data[i] * units(i));
          axes.at(name).step(slopes, step.sizes.adam, step.first.matrix(p), step.second.matrix(p), scratch);
          add_entry_products<double>(view(p.mutable_value()), slopes, view(units));
        });
  }

  /// The deviations under q range over orders of magnitude, so no one additive step would suit them all.
  void add_diagonal_steps(Parameter& root) {
    add(product_of(root.value().cols(), 100), [&root](const Step& step, Scratch&) {
      const Index m = root.value().rows();
      for (Index j = 0; j < root.value().cols(); ++j) {
        const Index i = j * m + j % m;
        double& deviation = root.mutable_value()(i);
        deviation *= std::exp(
            step.sizes.adam.move(step.gradient(root, i) * deviation, step.first(root, i), step.second(root, i)));
      }
    });
  }

  void add_triangle_steps(Parameter& root) {
    const Index m = root.value().rows();
    for (Index j = 0; j < root.value().cols(); j += m) {
      add(product_of(m, m, 25), [&root, m, j](const Step& step, Scratch&) {
        step.sizes.adam.ascend_lower(view(root.mutable_value()).col_range(j, m), &step.gradient(root, j * m),
                                     &step.first(root, j * m), &step.second(root, j * m));
      });
    }
  }

  void add_row_steps(const Named& entry) {
    for (Index d = 0; d < entry.parameter->value().cols(); ++d) {
      add(product_of(std::min<Index>(entry.parameter->value().rows(), 1024), 500),
          [entry, d](const Step& step, Scratch&) {
            for (const Index id : step.ids) step.move(Coordinate(entry, id, d), step.sizes.of_rows);
          });
    }
  }

  void add_coordinate_steps(const std::vector<Coordinate>& coordinates) {
    constexpr Index size = 512;
    for (Index piece = 0; piece < divide_up(std::ssize(coordinates), size); ++piece) {
      const Range range = Range::piece(piece, size, std::ssize(coordinates));
      add(product_of(range.count, 500),
          [own = std::vector(coordinates.begin() + range.first, coordinates.begin() + range.end())](const Step& step,
                                                                                                    Scratch&) {
            for (const Coordinate& c : own) step.move(c, step.sizes.adam);
          });
    }
  }

  Training& training_;
  std::vector<std::function<void(const Step&, Scratch&)>> tasks_;
  double operations_{};
};

}  // namespace gpstack::detail
