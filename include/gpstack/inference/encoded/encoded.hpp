// A model of a whole table: an encoding of its columns, a model of the features, and how the two were chosen.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <variant>

#include "gpstack/inference/encoded/choice.hpp"
#include "gpstack/inference/encoded/posterior.hpp"
#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/inference/variational/variational.hpp"

namespace gpstack::detail {

/// A model that reads its inputs as they are.
using PlainInference = std::variant<Regression, Variational>;

inline const Inference& inference_of(const PlainInference& model) {
  return std::visit([](const auto& held) -> const Inference& { return held; }, model);
}

/// Adds to the rows' known noise the variance that their unknown cells give to f, the first latent of each target.
inline void add_doubt(const EncodedPosterior& posterior, const Matrix& x, Data& rows) {
  const Matrix doubt = copy_of(view(posterior.doubt_at(x).variance).col_range(0, rows.y.cols()));
  if (view(doubt).sum() == 0) return;
  if (rows.known_noise.size() == 0) set_zero(rows.known_noise, doubt.rows(), doubt.cols());
  view(rows.known_noise).add(view(doubt));
}

/// The `Inference` of an `AutoGP`, and of any model that is loaded from its file. Its spec is that of the inner model.
class Encoded final : public Inference {
 public:
  /// Chooses and fits a model, which replaces the first argument. Only automatic.hpp has one.
  using Chooser = FitReport (*)(Encoded&, const Data&, const FitOptions&);

  /// Until there is data, the inner model only stands in for one.
  explicit Encoded(PlainInference blank, Chooser choose = nullptr, Choice made = {})
      : chooser_(choose), inner_(std::move(blank)), choice_(std::make_shared<const Choice>(std::move(made))) {}

  const Spec& spec() const override { return inference_of(inner_).spec(); }
  std::shared_ptr<const Posterior> posterior() const override { return posterior_; }
  Index inputs() const override { return encoding_->inputs(); }
  void edit(FunctionRef<void(Spec&)> change) override {
    ready("set");
    update([&](PlainInference& model) { std::visit([&](auto& held) { held.edit(change); }, model); });
  }

  const Encoding& encoding() const { return *encoding_; }
  const PlainInference& inner() const { return inner_; }
  const Choice& choice() const { return *choice_; }
  Chooser chooser() const { return chooser_; }

  /// Throws unless the inner model's rows have the numbers that the user knows them by.
  void check_numbering(std::string_view verb) const {
    if (choice_->rows_left_out == 0) return;
    fail(verb, ": the choice left out ", choice_->rows_left_out,
         " of the rows, so the others have changed their numbers; call fit on the rows that you want");
  }

  /// The inner model must have been fitted to features of this encoding.
  void adopt(Encoding encoding, PlainInference fitted, Choice made) {
    Encoded next(std::move(fitted), chooser_, std::move(made));
    next.encoding_ = std::make_shared<const Encoding>(std::move(encoding));
    next.update([](PlainInference&) {});
    *this = std::move(next);
  }

  /// Applies one of the inner model's verbs.
  void update(FunctionRef<void(PlainInference&)> verb) {
    PlainInference next = inner_;
    verb(next);
    if (const auto inner = inference_of(next).posterior())
      posterior_ = std::make_shared<const EncodedPosterior>(encoding_, inner);
    inner_ = std::move(next);
  }

  /// The rows as the inner model takes them.
  Data encoded(Data rows) const {
    posterior_->head.check_inputs(view(rows.x));
    posterior_->head.check_targets(rows.y);
    if (spec().head.likelihood->traits().takes_known_noise) add_doubt(*posterior_, rows.x, rows);
    rows.x = encoding_->for_training(rows.x, rows.y);
    return rows;
  }

 private:
  Chooser chooser_;
  PlainInference inner_;
  std::shared_ptr<const Encoding> encoding_ = std::make_shared<const Encoding>();
  std::shared_ptr<const Choice> choice_;
  std::shared_ptr<const EncodedPosterior> posterior_;
};

}  // namespace gpstack::detail
