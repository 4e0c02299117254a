// The work on a user's tables. Every file is read and checked before the fit starts.
#include <cmath>
#include <optional>
#include <sstream>

#include "fit_csv/commands.hpp"
#include "fit_csv/model_file.hpp"
#include "fit_csv/plots.hpp"
#include "fit_csv/training.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"
#include "support/text.hpp"

namespace gpstack::examples {
namespace {

using tools::fail;
using tools::text;

/// The library refuses larger values, since their squares would overflow in sums.
constexpr double largest_value = 1e100;

std::string rows_in_words(Index count) { return counted(static_cast<std::size_t>(count), "row"); }

template <class Column>
std::vector<std::string> names_of(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

class Job {
 public:
  Job(const Options& options, Console& console) : options_(options), console_(console) {}

  void run() {
    options_.load.empty() ? start() : load();
    if (!options_.test.empty()) scored_ = read_rows(options_.test);
    if (!options_.predict.empty()) {
      queries_ = read_table(options_.predict);
      encoded_queries_ = checked(*queries_, model_->encoding.encode_inputs(*queries_, options_.columns.conventions),
                                 model_->encoding, model_->recipe);
    }
    describe();
    if (options_.fits()) fit();
    console_.json()["seconds"] = report_.seconds;
    // Nothing that goes wrong later may cost a finished fit.
    if (!options_.save.empty()) save();
    if (all_.size() > 0 || scored_.size() > 0) assess();
    if (held_out() > 0 && (queries_ || !options_.save.empty())) use_all_rows();
    if (options_.fits()) console_.json()["final_rows"] = final_rows_;
    if (!options_.save.empty()) console_.wrote("the model", "saved", options_.save);
    if (queries_) predict();
  }

 private:
  void start() {
    const Table table = Table::read(options_.data, options_.table);
    EncodingOptions columns = options_.columns;
    columns.classes = options_.recipe.classifies();
    columns.classes_if_text = options_.recipe.likelihood.empty();
    const Encoding encoding = Encoding::choose(table, columns);
    for (const std::string& note : encoding.notes()) console_.note(note);
    all_ = read_rows(table, encoding, options_.recipe);
    const Recipe recipe = choose_recipe(options_, encoding, all_.x, all_.size() - held_out(), console_);
    model_ = TableModel{encoding, recipe, make_gp(recipe, std::ssize(encoding.targets().front().categories))};
    if (!model_->recipe.classifies()) question_targets();
  }

  /// Numbers that a regression will take, though the user may not have meant one.
  void question_targets() {
    for (Index t = 0; const Variable& target : model_->encoding.targets()) {
      const auto y = all_.y.col(t++).array();
      if ((y == y(0)).all()) {
        console_.warn(
            "constant_target",
            text(cited(target.name), " is the same in every row, so its error bars mean nothing; check --target"));
      } else if (options_.recipe.likelihood.empty() && (y == 0 || y == 1).all()) {
        console_.note(
            text(cited(target.name), " holds only 0 and 1; if they are classes, give --likelihood bernoulli"));
      }
    }
  }

  void load() {
    const SavedModel saved = load_table_model(options_.load);
    model_ = saved.model;
    known_rows_ = saved.rows_key;
    console_.say("Loaded the ", in_words(model_->recipe), " from ", options_.load);
    if (!saved.names_columns) {
      console_.note(text(options_.load, " names no columns, so they are taken by position: ",
                         counted(model_->encoding.inputs().size(), "input"), ", then ",
                         counted(model_->encoding.targets().size(), "target")));
    }
    if (!options_.data.empty()) all_ = read_rows(options_.data);
    if (was_trained_on(all_) && options_.test.empty()) {
      console_.note(text(options_.load, " was trained on all rows of ", options_.data, ", so the scores flatter it"));
    }
  }

  bool was_trained_on(const Rows& rows) const { return known_rows_ == text(rows.key()); }

  Table read_table(const std::string& path) const { return model_->encoding.read(path, options_.table); }

  Rows read_rows(const std::string& path) { return read_rows(read_table(path), model_->encoding, model_->recipe); }
  Rows read_rows(const Table& table, const Encoding& encoding, const Recipe& recipe) {
    Matrices numbers =
        to_matrices(checked(table, encoding.encode(table, options_.columns.conventions), encoding, recipe));
    return {std::move(numbers.x), std::move(numbers.y)};
  }

  /// The library would refuse the same values, but could not name their lines.
  Encoded checked(const Table& table, Encoded data, const Encoding& encoding, const Recipe& recipe) {
    for (const std::string& note : data.notes) console_.note(note);
    skipped_ += data.skipped.size();
    const auto check = [&](const std::vector<double>& values, const std::string& name, bool counts) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        const bool too_large = std::abs(values[i]) > largest_value;
        if (!too_large && (!counts || (values[i] >= 0 && values[i] == std::floor(values[i])))) continue;
        fail(table.file_name(), ", line ", table.line(data.rows[i]), ", column ", cited(name), ": ", values[i],
             too_large ? " is too large; rescale the column to within 1e100"
                       : " is not a count (0, 1, 2, ...); correct it, or choose a likelihood other than poisson");
      }
    };
    for (std::size_t f = 0; const Feature& feature : encoding.features()) check(data.x[f++], feature.name, false);
    for (std::size_t t = 0; t < data.y.size(); ++t) {
      check(data.y[t], encoding.targets()[t].name, recipe.likelihood == "poisson");
    }
    return data;
  }

  Index held_out() const {
    if (!options_.fits() || !options_.test.empty()) return 0;
    return std::min<Index>(std::llround(options_.holdout * static_cast<double>(all_.size())), all_.size() / 2);
  }

  void describe() {
    const Recipe& recipe = model_->recipe;
    const std::vector<std::string> inputs = names_of(model_->encoding.inputs());
    const std::vector<std::string> targets = names_of(model_->encoding.targets());
    const std::vector<std::string> features = names_of(model_->encoding.features());
    Json& json = console_.json();
    json["model"] = recipe.model;
    if (recipe.depth) json["depth"] = *recipe.depth;
    json.update({{"kernel", recipe.kernel}, {"mean", recipe.mean}, {"likelihood", recipe.likelihood}});
    json.update({{"inputs", inputs}, {"features", features}, {"targets", targets}, {"skipped_rows", skipped_}});
    console_.say("Predicting ", cited_list(targets), " from ", counted(inputs.size(), "input"), ": ",
                 cited_list(inputs));
    if (features != inputs)
      console_.say("The kernel sees ", counted(features.size(), "column"), ": ", cited_list(features));
  }

  void fit() {
    auto [held, rest] = all_.split(held_out(), tools::key_of(options_.seed));
    fitted_ = std::move(rest);
    if (held.size() > 0) scored_ = std::move(held);
    const bool other_rows = options_.resume && !was_trained_on(fitted_) && !was_trained_on(all_);
    if (other_rows && !model_->recipe.is_deep()) {
      console_.note(text("the rows of ", options_.data, " replace those that ", options_.load,
                         " was trained on; to keep both, give them in one table"));
    }
    if (other_rows && held_out() > 0) {
      console_.note(text(options_.load,
                         " was trained on other rows, or with another --seed or --holdout; if it has seen the held-out "
                         "rows, the scores flatter it"));
    }
    report_ = train(model_->gp, fitted_, fit_options_of(options_),
                    text("Fitting the ", in_words(model_->recipe), " to ", rows_in_words(fitted_.size())), console_);
    final_rows_ = fitted_.size();
    known_rows_ = text(fitted_.key());
    console_.json().update({{"train_rows", fitted_.size()},
                            {"objective", report_.objective},
                            {"steps", report_.steps},
                            {"converged", report_.converged},
                            {"interrupted", report_.stop == Stop::callback}});
  }

  void assess() {
    const bool apart = scored_.size() > 0;
    const Rows& rows = apart ? scored_ : all_;
    std::string source = options_.test.empty() ? options_.data : options_.test;
    if (held_out() > 0) source = "held out";
    if (!apart && options_.fits()) {
      source = "training";
      console_.note("no rows are held out, so the scores are on the training rows and flatter the model");
    }
    if (options_.fits() && !model_->recipe.is_deep())
      console_.say('\n', trim((std::ostringstream() << model_->gp).str()));
    console_.say("\nScores on ", rows_in_words(rows.size()), " (", source, ')');
    console_.json().update({{"scored_on", source}, {"test_rows", rows.size()}});
    report_scores(*model_, rows, options_.level, console_);
    report_inputs(*model_, all_.size() > 0 ? all_ : rows, console_);
    if (options_.plot.empty()) return;
    plot_fit(*model_, apart ? fitted_ : Rows{}, rows, options_.level).save(options_.plot);
    console_.wrote("the plot", "plot", options_.plot);
  }

  /// An interrupted fit stays as it is, so that --resume goes on from the very step at which it stopped.
  void use_all_rows() {
    if (report_.stop == Stop::callback) return console_.note("the model has not seen the held-out rows");
    give_back(model_->gp, model_->recipe, fitted_, all_, fit_options_of(options_), report_, console_);
    final_rows_ = all_.size();
    known_rows_ = text(all_.key());
    if (!options_.save.empty()) save();
  }

  void save() const { save_table_model(*model_, known_rows_, options_.save); }

  void predict() {
    const std::string csv = predictions_csv(
        *queries_, encoded_queries_, prediction_columns(*model_, to_matrices(encoded_queries_).x, options_.level));
    const std::string what = text("predictions for ", counted(encoded_queries_.rows.size(), "row"));
    if (options_.output.empty()) {
      std::cout << csv << std::flush;
      return console_.say("Wrote ", what, " to standard output");
    }
    write_file(options_.output, csv);
    console_.wrote(what, "predictions", options_.output);
  }

  const Options& options_;
  Console& console_;
  std::optional<TableModel> model_;
  Rows all_;     // of DATA.csv
  Rows fitted_;  // those of them that are not held out
  Rows scored_;  // the held-out or --test rows
  std::optional<Table> queries_;
  Encoded encoded_queries_;
  std::size_t skipped_{};
  FitReport report_;
  Index final_rows_{};
  std::string known_rows_;  // the key of the rows that the model last learned from
};

}  // namespace

void work_on_tables(const Options& options, Console& console) { Job(options, console).run(); }

}  // namespace gpstack::examples
