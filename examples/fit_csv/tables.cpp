// The work on a user's tables. Every file is read and checked before the fit starts.
#include <optional>
#include <sstream>

#include "fit_csv/checks.hpp"
#include "fit_csv/commands.hpp"
#include "fit_csv/forecast.hpp"
#include "fit_csv/holdout.hpp"
#include "fit_csv/model_file.hpp"
#include "fit_csv/plots.hpp"
#include "fit_csv/recipe.hpp"
#include "fit_csv/results.hpp"
#include "fit_csv/selection.hpp"
#include "fit_csv/training.hpp"
#include "support/files.hpp"
#include "support/matrices.hpp"

namespace gpstack::examples {
namespace {

using tools::text;

template <class Column>
std::vector<std::string> names_of(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

Rows rows_in(const Encoded& data) {
  Matrices numbers = to_matrices(data);
  return {std::move(numbers.x), std::move(numbers.y)};
}

class Job {
 public:
  Job(const Options& options, Console& console) : options_(options), console_(console) {}

  void run() {
    options_.load.empty() ? start() : load();
    if (!options_.test.empty()) scored_ = rows_in(encode(read_table(options_.test)));
    if (!options_.predict.empty()) {
      queries_ = read_table(options_.predict);
      encoded_queries_ = checked(*queries_, model_->encoding.encode_inputs(*queries_, options_.columns.conventions));
    }
    describe_columns();
    if (options_.horizon) future_ = plan_forecast(*model_, options_, console_);
    if (options_.fits()) fit();
    describe_model();
    // Nothing that goes wrong later may cost a finished fit.
    if (!options_.save.empty()) save();
    if (all_.size() > 0 || scored_.size() > 0) assess();
    const TableModel as_scored = *model_;
    if (holdout_.marks.any() && (options_.predicts() || !options_.save.empty())) use_all_rows();
    if (options_.fits()) console_.json()["final_rows"] = final_rows_;
    if (model_->selection) add_selection(console_.json(), *model_->selection);
    if (!options_.plot.empty()) plot(as_scored);
    if (!options_.save.empty()) console_.wrote("the model", "saved", options_.save);
    if (options_.predicts()) predict();
  }

 private:
  void start() {
    const Table table = Table::read(options_.data, options_.table);
    EncodingOptions columns = options_.columns;
    columns.classes = options_.recipe.classifies();
    columns.classes_if_text = options_.recipe.likelihood.empty();
    columns.keeps_gaps = options_.recipe.is_automatic();
    TableModel& model = model_.emplace(TableModel{Encoding::choose(table, columns), options_.recipe, AutoGP()});
    for (const std::string& note : model.encoding.notes()) console_.note(note);
    take_data(table);
    model.recipe = choose_recipe(options_, model.encoding, all_.x, model.time,
                                 all_.size() - holdout_size(options_, all_.size()), console_);
    if (!model.is_automatic()) model.gp = make_gp(model.recipe, std::ssize(model.target(0).categories));
    question_targets(model, all_.y, options_, console_);
  }

  void load() {
    const SavedModel saved = load_table_model(options_.load);
    model_ = saved.model;
    known_rows_ = saved.rows_key;
    console_.say("Loaded the ", model_->selection ? "automatic model" : in_words(model_->recipe), " from ",
                 options_.load);
    if (!saved.names_columns) {
      console_.note(text(options_.load, " names no columns, so they are taken by position: ",
                         counted(model_->encoding.inputs().size(), "input"), ", then ",
                         counted(model_->encoding.targets().size(), "target")));
    }
    if (!options_.data.empty()) take_data(read_table(options_.data));
    if (was_trained_on(all_) && options_.test.empty()) {
      console_.note(text(options_.load, " was trained on all rows of ", options_.data, ", so the scores flatter it"));
    }
    if (options_.horizon && all_.size() > 0 && !options_.resume && !was_trained_on(all_)) {
      console_.note(text("the forecast starts after ", options_.data, ", but does not learn from it; --resume would"));
    }
  }

  bool was_trained_on(const Rows& rows) const { return known_rows_ == text(rows.key()); }

  Table read_table(const std::string& path) const { return model_->encoding.read(path, options_.table); }

  void take_data(const Table& table) {
    Encoded data = encode(table);
    all_ = rows_in(data);
    data.x = {};  // A large table is not held three times.
    model_->time = find_time(options_, model_->recipe, model_->encoding, table, data.rows,
                             by_input(model_->encoding, all_.x), model_->time);
  }

  Encoded encode(const Table& table) {
    return checked(table, model_->encoding.encode(table, options_.columns.conventions));
  }

  Encoded checked(const Table& table, Encoded data) {
    for (const std::string& note : data.notes) console_.note(note);
    skipped_ += data.skipped.size();
    check_values(table, data, model_->encoding, model_->recipe);
    return data;
  }

  void describe_columns() {
    const std::vector<std::string> inputs = names_of(model_->encoding.inputs());
    const std::vector<std::string> targets = names_of(model_->encoding.targets());
    const std::vector<std::string> features = names_of(model_->encoding.features());
    Json& json = console_.json();
    json.update({{"inputs", inputs}, {"features", features}, {"targets", targets}, {"skipped_rows", skipped_}});
    if (model_->time) json["time_input"] = model_->input(model_->time->input).name;
    console_.say("Predicting ", cited_list(targets), " from ", counted(inputs.size(), "input"), ": ",
                 cited_list(inputs));
    if (features != inputs)
      console_.say("The kernel sees ", counted(features.size(), "column"), ": ", cited_list(features));
  }

  void describe_model() {
    const Recipe& recipe = model_->recipe;
    Json json{{"model", recipe.model}};
    if (recipe.depth) json["depth"] = *recipe.depth;
    json.update({{"kernel", recipe.kernel}, {"mean", recipe.mean}, {"likelihood", recipe.likelihood}});
    json["automatic"] = model_->is_automatic();
    json.update(console_.json());
    json["seconds"] = report_.seconds;
    console_.json() = json;
    if (model_->selection) {
      console_.say('\n', model_->selection->summary);
    } else if (options_.fits() && !recipe.is_deep()) {
      console_.say('\n', trim((std::ostringstream() << model_->gp).str()));
    }
  }

  void fit() {
    holdout_ = hold_out(*model_, all_, options_);
    fitted_ = all_.where(RowMarks(!holdout_.marks));
    if (holdout_.marks.any()) scored_ = all_.where(holdout_.marks);
    if (options_.resume) prepare_to_resume();
    if (model_->recipe.is_automatic()) {
      report_ = select_model(*model_, fitted_, scored_, options_, console_);
    } else {
      const std::string name = model_->selection ? "chosen model" : in_words(model_->recipe);
      const Rows rows = fitted_.at_most(row_limit(*model_).value_or(fitted_.size()));
      report_ = train(model_->gp, rows, fit_options_of(options_),
                      text("Fitting the ", name, " to ", rows_in_words(rows.size())), console_);
    }
    final_rows_ = std::min(fitted_.size(), row_limit(*model_).value_or(fitted_.size()));
    known_rows_ = text(fitted_.key());
    console_.json().update({{"train_rows", fitted_.size()},
                            {"objective", report_.objective},
                            {"steps", report_.steps},
                            {"converged", report_.converged},
                            {"interrupted", report_.stop == Stop::callback}});
  }

  void prepare_to_resume() {
    if (model_->is_automatic()) keep_winner(*model_);
    if (was_trained_on(fitted_) || was_trained_on(all_)) return;
    if (!model_->recipe.is_deep()) {
      console_.note(text("the rows of ", options_.data, " replace those that ", options_.load,
                         " was trained on; to keep both, give them in one table"));
    }
    if (holdout_.marks.any()) {
      console_.note(text(options_.load,
                         " was trained on other rows, or with another --seed or --holdout; if it has seen the held-out "
                         "rows, the scores flatter it"));
    }
  }

  /// Those of --test or the held-out ones, and failing that those of DATA.csv.
  const Rows& rows_to_score() const { return scored_.size() > 0 ? scored_ : all_; }

  void assess() {
    const Rows& rows = rows_to_score();
    std::string source = options_.test.empty() ? options_.data : options_.test;
    if (holdout_.marks.any()) {
      source = "held out";
      console_.json()["holdout"] = holdout_.is_from_end ? "end" : "random";
    }
    if (scored_.size() == 0 && options_.fits()) {
      source = "training";
      console_.note("no rows are held out, so the scores are on the training rows and flatter the model");
    }
    console_.json().update({{"scored_on", source}, {"test_rows", rows.size()}});
    if (holdout_.marks.any() && holdout_.is_from_end)
      source += text(" from the end of ", cited(model_->input(model_->time->input).name));
    console_.say("\nScores on ", rows_in_words(rows.size()), " (", source, ')');
    report_scores(*model_, fitted_.size() > 0 ? fitted_ : rows, rows, options_.level, console_);
    leading_inputs_ = report_inputs(*model_, all_.size() > 0 ? all_ : rows, console_);
  }

  void plot(const TableModel& as_scored) {
    const Rows fitted = scored_.size() > 0 ? fitted_ : Rows{};
    plot_fit({as_scored, model_->gp, fitted, rows_to_score(), leading_inputs_, future_, options_.level})
        .save(options_.plot);
    console_.wrote("the plot", "plot", options_.plot);
  }

  /// An interrupted fit stays as it is, so that --resume goes on from the very step at which it stopped. But a forecast
  /// needs the latest rows, and an automatic model that is not deep has no such step.
  void use_all_rows() {
    const bool goes_on = !model_->recipe.is_deep() && (model_->is_automatic() || holdout_.is_from_end);
    if (report_.stop == Stop::callback && !goes_on) return console_.note("the model has not seen the held-out rows");
    if (!give_back(*model_, fitted_, scored_, all_, fit_options_of(options_), report_, console_)) return;
    final_rows_ = all_.size();
    known_rows_ = text(all_.key());
    if (!options_.save.empty()) save();
  }

  void save() const { save_table_model(*model_, known_rows_, options_.save); }

  void predict() {
    if (options_.horizon) {
      const Index rows = future_.size() * model_->time->series.rows();
      return write(forecast_csv(*model_, future_, options_.level), "a forecast of " + rows_in_words(rows));
    }
    const Matrix x = to_matrices(encoded_queries_).x;
    write(predictions_csv(*queries_, encoded_queries_, prediction_columns(*model_, x, options_.level)),
          "predictions for " + rows_in_words(x.rows()));
  }

  void write(const std::string& csv, const std::string& what) {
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
  Holdout holdout_;
  Vector future_;  // the times of --horizon
  std::vector<std::size_t> leading_inputs_;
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
