// A kernel whose type is chosen at run time. One virtual call serves a whole tile, so it costs nothing measurable.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/core/erased.hpp"
#include "gpstack/kernels/kernel.hpp"

namespace gpstack {

class AnyKernel;

namespace detail {

template <Precision T>
struct KernelPasses {
  virtual ~KernelPasses() = default;
  virtual void features(View<const double>, View<T>, Scratch&) const = 0;
  virtual void tile(Pair<T>, View<T>, Scratch&, KeptTile<T>) const = 0;
  virtual void diagonal(View<const T>, View<T>, Scratch&) const = 0;
  virtual void features_backward(View<const double>, View<const T>, View<const T>, View<double>, Gradient,
                                 Scratch&) const = 0;
  virtual void tile_backward(Pair<T>, View<const T>, PairAdjoint<T>, Gradient, Scratch&, KeptTile<T>) const = 0;
  virtual void diagonal_backward(View<const T>, View<const T>, View<T>, Gradient, Scratch&) const = 0;
};

struct KernelInterface : KernelPasses<double>, KernelPasses<float> {
  virtual std::unique_ptr<KernelInterface> clone() const = 0;
  virtual void visit(const Visitor&) = 0;
  virtual void initialize(const KernelStart&) = 0;
  virtual std::string describe() const = 0;
  virtual Index feature_count() const = 0;
  virtual AnyKernel for_hidden_inputs() const = 0;
  virtual KernelTraits traits() const = 0;
  virtual std::vector<AnyKernel> operands() const = 0;
};

template <class K>
struct KernelStorage : KernelInterface {
  explicit KernelStorage(K from) : kernel(std::move(from)) {}
  K kernel;
};

template <class K, class T>
concept KeepsTiles = requires(const K& kernel, Pair<T> pair, View<const T> in, View<T> out, PairAdjoint<T> adjoint,
                              Gradient gradient, Scratch& scratch, KeptTile<T> kept) {
  kernel.tile(pair, out, scratch, kept);
  kernel.tile_backward(pair, in, adjoint, gradient, scratch, kept);
};

template <Precision T, class Base>
struct WithPasses : Base {
  using Base::Base;
  using Base::kernel;
  // The passes in the other precision would otherwise be hidden, and compilers warn of that.
  using Other = KernelPasses<std::conditional_t<std::is_same_v<T, double>, float, double>>;
  using Other::diagonal, Other::features, Other::tile;
  using Other::diagonal_backward, Other::features_backward, Other::tile_backward;

  void features(View<const double> x, View<T> f, Scratch& scratch) const override { kernel.features(x, f, scratch); }
  void tile(Pair<T> pair, View<T> k, Scratch& scratch, [[maybe_unused]] KeptTile<T> kept) const override {
    if constexpr (KeepsTiles<decltype(kernel), T>) {
      kernel.tile(pair, k, scratch, kept);
    } else {
      kernel.tile(pair, k, scratch);
    }
  }
  void diagonal(View<const T> f, View<T> k, Scratch& scratch) const override { kernel.diagonal(f, k, scratch); }
  void features_backward(View<const double> x, View<const T> f, View<const T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const override {
    kernel.features_backward(x, f, df, dx, gradient, scratch);
  }
  void tile_backward(Pair<T> pair, View<const T> dk, PairAdjoint<T> adjoint, Gradient gradient, Scratch& scratch,
                     [[maybe_unused]] KeptTile<T> kept) const override {
    if constexpr (KeepsTiles<decltype(kernel), T>) {
      kernel.tile_backward(pair, dk, adjoint, gradient, scratch, kept);
    } else {
      kernel.tile_backward(pair, dk, adjoint, gradient, scratch);
    }
  }
  void diagonal_backward(View<const T> f, View<const T> dk, View<T> df, Gradient gradient,
                         Scratch& scratch) const override {
    kernel.diagonal_backward(f, dk, df, gradient, scratch);
  }
};

template <class K>
std::unique_ptr<KernelInterface> erase_kernel(K kernel);

}  // namespace detail

/// Holds a copy of any kernel, and is itself one. Each pass frees the temporaries that it took.
class AnyKernel {
 public:
  template <class K>
    requires(!std::same_as<K, AnyKernel>) && Kernel<K>
  AnyKernel(K kernel) : held_(detail::erase_kernel(std::move(kernel))) {}

  /// The kernel inside, or null if it is of another type.
  template <Kernel K>
  const K* as() const {
    if constexpr (std::same_as<K, AnyKernel>) {
      return this;
    } else {
      const auto* storage = dynamic_cast<const detail::KernelStorage<K>*>(&*held_);
      return storage != nullptr ? &storage->kernel : nullptr;
    }
  }

  void visit(const Visitor& visitor) { held_->visit(narrowed_ ? visitor.on({0}) : visitor); }
  void initialize(const KernelStart& start) {
    narrowed_ = start.first_column_only && start.columns() > 1 && traits().form == KernelTraits::Form::basic;
    if (narrowed_) return held_->initialize(start.on({0}));
    held_->initialize(start);
  }
  std::string describe() const { return held_->describe(); }
  Index feature_count() const { return held_->feature_count(); }
  AnyKernel for_hidden_inputs() const { return held_->for_hidden_inputs(); }
  KernelTraits traits() const { return held_->traits(); }
  /// Copies of the kernels that it is made from, by which an expression can be walked.
  std::vector<AnyKernel> operands() const { return held_->operands(); }

  template <Precision T>
  void features(View<const double> x, View<T> f, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    passes<T>().features(read(x), f, scratch);
  }
  template <Precision T>
  void tile(std::type_identity_t<Pair<T>> pair, View<T> k, Scratch& scratch, detail::KeptTile<T> kept = {}) const {
    const Scratch::Frame frame(scratch);
    passes<T>().tile(pair, k, scratch, kept);
  }
  template <Precision T>
  void diagonal(ConstView<T> f, View<T> k, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    passes<T>().diagonal(f, k, scratch);
  }
  template <Precision T>
  void features_backward(View<const double> x, View<const T> f, ConstView<T> df, View<double> dx, Gradient gradient,
                         Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    passes<T>().features_backward(read(x), f, df, read(dx), gradient, scratch);
  }
  template <Precision T>
  void tile_backward(Pair<T> pair, ConstView<T> dk, std::type_identity_t<PairAdjoint<T>> adjoint, Gradient gradient,
                     Scratch& scratch, detail::KeptTile<T> kept = {}) const {
    const Scratch::Frame frame(scratch);
    passes<T>().tile_backward(pair, dk, adjoint, gradient, scratch, kept);
  }
  template <Precision T>
  void diagonal_backward(ConstView<T> f, ConstView<T> dk, View<T> df, Gradient gradient, Scratch& scratch) const {
    const Scratch::Frame frame(scratch);
    passes<T>().diagonal_backward(f, dk, df, gradient, scratch);
  }

 private:
  template <Precision T>
  const detail::KernelPasses<T>& passes() const {
    return *held_;
  }
  template <class T>
  View<T> read(View<T> x) const {
    return narrowed_ && x ? x.col_range(0, 1) : x;
  }

  detail::Erased<detail::KernelInterface> held_;
  /// Whether the kernel inside is shown column 0 alone.
  bool narrowed_{};
};

namespace detail {

template <class K>
struct KernelHolder final : WithPasses<float, WithPasses<double, KernelStorage<K>>> {
  using Base = WithPasses<float, WithPasses<double, KernelStorage<K>>>;
  using Base::Base;
  using Base::kernel;

  std::unique_ptr<KernelInterface> clone() const override { return erase_kernel(kernel); }
  void visit(const Visitor& visitor) override { kernel.visit(visitor); }
  void initialize(const KernelStart& start) override { kernel.initialize(start); }
  std::string describe() const override { return kernel.describe(); }
  Index feature_count() const override { return kernel.feature_count(); }
  AnyKernel for_hidden_inputs() const override {
    if constexpr (requires { kernel.for_hidden_inputs(); }) {
      return kernel.for_hidden_inputs();
    } else {
      return kernel;
    }
  }
  KernelTraits traits() const override {
    if constexpr (requires(KernelTraits out) { out = kernel.traits(); }) return kernel.traits();
    return {};
  }
  std::vector<AnyKernel> operands() const override {
    if constexpr (requires(std::vector<AnyKernel> out) { out = kernel.operands(); }) return kernel.operands();
    return {};
  }
};

template <class K>
std::unique_ptr<KernelInterface> erase_kernel(K kernel) {
  return std::unique_ptr<KernelInterface>(new KernelHolder<K>(std::move(kernel)));
}

}  // namespace detail
}  // namespace gpstack
