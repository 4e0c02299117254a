// What a kernel is.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpstack/core/scales.hpp"
#include "gpstack/core/scratch.hpp"
#include "gpstack/parameters/parameter_list.hpp"

namespace gpstack {

/// What a kernel learns of its task before it runs. `initialize` is called whenever data arrives, a parameter is set
/// or a file is loaded: it checks shapes, starts what is unset and gives units, and must keep values that are set.
struct KernelStart {
  /// Rows of the inputs: all, a sample, or none.
  Matrix inputs{};
  /// What the kernel should explain at those rows; empty where that is unknown, as in a hidden layer.
  Vector targets{};
  /// Of the input columns.
  Scales scales{};
  /// The k(x, x) to start at, and the unit to measure it in.
  double variance{1};
  double variance_unit{1};
  /// False for all but one factor of a product: a variance that is unset there is held at 1.
  bool carries_variance{true};
  /// The lengthscale to start at, in spreads of its column.
  double lengthscale{1};
  /// How many identical terms come before this one in its sum. They must start differently.
  int twin{};
  std::uint64_t seed{};
  /// The start of this kernel's parameter names, for messages.
  std::string path{"kernel."};
  /// Whether a basic kernel that no `on` encloses reads column 0 alone, as in a series. `AnyKernel` sees to it.
  bool first_column_only{};

  Index columns() const { return scales.size(); }
  std::string name(std::string_view parameter) const { return detail::text(path, parameter); }
  /// The start for a kernel that reads these columns.
  KernelStart on(const std::vector<Index>& chosen) const {
    KernelStart start = *this;
    start.first_column_only = false;
    detail::resize(start.inputs, inputs.rows(), std::ssize(chosen));
    start.scales = Scales::standard(std::ssize(chosen));
    for (Index d = 0; const Index column : chosen) {
      if (inputs.rows() > 0) view(start.inputs).col_range(d, 1).assign(view(inputs).col_range(column, 1));
      start.scales.centre(d) = scales.centre(column);
      start.scales.spread(d++) = scales.spread(column);
    }
    return start;
  }

  /// Starts the parameter that multiplies a kernel whose k(x, x) is otherwise about `typical`.
  void start_variance(Parameter& parameter, double typical = 1) const {
    check_shape(parameter, name("variance"), 1);
    parameter.start_at((carries_variance ? variance : 1) / typical);
    parameter.measure_in((carries_variance ? variance_unit : 1) / typical);
    parameter.hold(!carries_variance && !parameter.is_given());
  }
};

/// What a kernel says of itself, so that a method can ask what it needs and never test for a type. The defaults promise
/// nothing, and stand for a kernel that has no `traits()`.
struct KernelTraits {
  /// How it is made from its `operands()`. A basic kernel has none.
  enum class Form : std::uint8_t { basic, sum, product, selection, warp, shear };
  /// Which built-in kernel a basic one is, if no Matérn one. Its parameters then have that kernel's names and meanings.
  enum class Process : std::uint8_t {
    other,
    constant,
    white,
    linear,
    oscillator,
    periodic,
    rational_quadratic,
    spectral_mixture
  };
  static constexpr int smooth = std::numeric_limits<int>::max();

  /// k(a, b) depends on a − b alone.
  bool stationary{};
  /// How many times its functions can be differentiated, in mean square: up to `smooth`.
  int derivatives{};
  /// The order ν, if it is a Matérn kernel of the scaled distance; infinite for `RBF`. That settles its profile, its
  /// spectral density, which goes as (2ν + |ω|²)^−(ν + D/2), and at half-whole orders its state-space form.
  std::optional<double> matern_order{};
  Form form{Form::basic};
  /// The columns that a selection passes on.
  std::vector<Index> columns{};
  Process process{Process::other};
  /// It is known to have a kink where a = b, so that nothing has a slope. A `matern_order` of 1/2 says so too.
  bool kinked{};
};

/// Two sets of features, with a point in each row. Entry (i, j) of their tile is k(aᵢ, bⱼ).
template <Precision T>
struct Pair {
  View<const T> a{};
  View<const T> b{};
};

/// Where the adjoints of those features are added. The two may be the same memory.
template <Precision T>
struct PairAdjoint {
  View<T> a{};
  View<T> b{};
};

namespace detail {

/// Room in which a tile's forward pass may leave what spares its backward pass most of its work. Both passes get the
/// same room, or none. Kernels of the distance keep the tile and the slopes of their profile.
template <Precision T>
struct KeptTile {
  View<T> values{};
  View<T> slopes{};

  explicit operator bool() const { return static_cast<bool>(values); }
  KeptTile block(Index row, Index col, Index height, Index width) const {
    return *this ? KeptTile{values.block(row, col, height, width), slopes.block(row, col, height, width)} : *this;
  }
};

}  // namespace detail

/// A kernel maps each row to features once, and then fills tiles from features.
///
/// `tile` gives covariances between distinct observations, k(X, X′), even where two rows are equal. `diagonal` gives an
/// observation's covariance with itself, as one column, and a model writes it over the diagonal of k(X).
///
/// Forward passes overwrite their result. A backward pass takes the adjoint of that result and adds to the adjoints of
/// its arguments and to the gradient; `dx` is empty when the inputs' adjoint is not wanted. Any of these may run on
/// several threads at once. They take temporaries from the scratch, inside a frame that the caller opens.
template <class K, class T>
concept KernelIn = requires(const K& kernel, View<const double> x, View<double> dx, View<const T> in, View<T> out,
                            Pair<T> pair, PairAdjoint<T> adjoint, Gradient gradient, Scratch& scratch) {
  kernel.features(x, out, scratch);
  kernel.tile(pair, out, scratch);
  kernel.diagonal(in, out, scratch);
  kernel.features_backward(x, /*features*/ in, /*their adjoint*/ in, dx, gradient, scratch);
  kernel.tile_backward(pair, /*the tile's adjoint*/ in, adjoint, gradient, scratch);
  kernel.diagonal_backward(/*features*/ in, /*the diagonal's adjoint*/ in, /*the features'*/ out, gradient, scratch);
};

/// `describe` gives the structure without values, as `parse_kernel` reads it. `feature_count` holds once the kernel is
/// initialised. A kernel that only makes sense on the original columns may also have `for_hidden_inputs()`, which
/// returns the kernel that takes its place in later layers. `traits()` and `operands()` are optional too.
template <class K>
concept Kernel = Visitable<K> && std::copy_constructible<K> && KernelIn<K, double> && KernelIn<K, float> &&
                 requires(K& kernel, const K& fixed, const KernelStart& start) {
                   kernel.initialize(start);
                   { fixed.describe() } -> std::convertible_to<std::string>;
                   { fixed.feature_count() } -> std::convertible_to<Index>;
                 };

}  // namespace gpstack
