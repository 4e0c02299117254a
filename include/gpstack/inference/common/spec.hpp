// What a model is, apart from any data.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gpstack/inference/common/head.hpp"
#include "gpstack/kernels/any_kernel.hpp"

namespace gpstack::detail {

/// Pairs such as ("kernel", "rbf + linear"). With the parameters' shapes, they are all that tells two specs apart.
using Structure = std::vector<std::pair<std::string, std::string>>;

/// A model's parts, its options and its parameters. It holds no rows and no factorisation, and it is what is printed
/// and described. Once a model holds a spec, nothing changes it: an edit or a fit works on a copy.
class Spec {
 public:
  explicit Spec(Head from) : head(std::move(from)) {}
  virtual ~Spec() = default;

  /// Names every parameter, in an order that depends on the structure alone.
  virtual void visit(const Visitor& visitor) = 0;
  /// Describes the parts. The first pair must be ("model", the model's name in files).
  virtual Structure structure() const = 0;

  /// Checks every parameter and gives it a place in the gradient. It must follow any change of shape.
  void lay_out() {
    const ParameterList parameters(*this);
    parameters.check();
    gradient_size = parameters.assign_slots();
    shared_gradient_size = parameters.shared_size();
  }

  /// Scratch memory for the parameters' gradient, in a backward pass that is run only for its inputs' adjoint.
  Gradient unused_gradient(Scratch& scratch) const { return {scratch.array<double>(shared_gradient_size).data()}; }

  Head head;
  /// Whether the values come from a fit, and so are worth keeping when other data arrives.
  bool learned{};
  /// The length of the flat gradient, which has an entry for every value of every parameter, learned or not.
  Index gradient_size{};
  /// The length of the gradient's leading part, which holds all parameters that are not `Role::exclusive`. Parallel
  /// tasks each add to a private copy of that part, and the copies are summed in order.
  Index shared_gradient_size{};

 protected:
  Spec(const Spec&) = default;
  Spec(Spec&&) = default;
  Spec& operator=(const Spec&) = default;
  Spec& operator=(Spec&&) = default;
};

/// Roughly what one entry of a kernel matrix costs, in floating-point operations. It decides how many threads to use.
inline double entry_operations(const AnyKernel& kernel) { return 40 + 3 * static_cast<double>(kernel.feature_count()); }

/// The list is for reading only; see `parameters_of`.
inline ParameterList inspect(const Spec& spec) { return ParameterList(const_cast<Spec&>(spec)); }

}  // namespace gpstack::detail
