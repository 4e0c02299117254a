// The command line. This is the only file that includes CLI11.
#include "fit_csv/options.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <limits>
#include <utility>

#include "gpstack/tools.hpp"
#include "support/text.hpp"
#include "unicode/unicode.hpp"

namespace gpstack::examples {
namespace {

using tools::text;

/// Empty unless the whole text is one number of that type.
template <class Number>
std::optional<Number> number_in(std::string_view given) {
  if constexpr (std::is_integral_v<Number>) {
    Number number{};
    const auto [stop, error] = std::from_chars(given.data(), given.data() + given.size(), number);
    return error == std::errc{} && stop == given.data() + given.size() ? std::optional(number) : std::nullopt;
  } else {
    const std::optional<double> number = tools::take_number(given);
    return given.empty() ? number : std::nullopt;
  }
}
using Words = std::vector<std::string>;

template <class... Pieces>
[[noreturn]] void refuse(const Pieces&... pieces) {
  throw CLI::ValidationError(text(pieces...));
}

/// So that student_t, student-t and StudentT are one word.
bool is_spelling_of(std::string given, std::string word) {
  for (std::string* each : {&given, &word}) std::erase_if(*each, [](char c) { return c == '-' || c == '_'; });
  return same_word(given, word);
}

/// CLI11 takes "[a]" for a list and drops the brackets. So it gets such words with a zero byte after them, which no
/// real argument can hold, and `Flags` takes that off again. It wants the arguments last to first.
Words shielded_arguments(int argc, char** argv) {
  Words arguments;
  for (int i = argc - 1; i > 0; --i) {
    if (arguments.emplace_back(argv[i]).ends_with(']')) arguments.back() += '\0';
  }
  return arguments;
}

/// Declares flags under headings. Values are converted here, since CLI11 reads 010 as octal and lets NaN through.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  void heading(std::string title) { heading_ = std::move(title); }

  void value(const std::string& name, const std::string& type, const std::string& help,
             const std::function<void(const std::string&)>& take) {
    const auto convert = [=](const CLI::results_t& given) {
      for (const std::string& each : given) {
        if (each.empty()) refuse(name, " is empty; give ", type);
        take(each.substr(0, each.find('\0')));
      }
      return true;
    };
    latest_ = app_.add_option(name, convert, help)->type_name(type)->group(heading_);
  }

  void string(const std::string& name, const std::string& type, std::string& into, const std::string& help) {
    value(name, type, help, [&into](const std::string& given) { into = given; });
  }

  void columns(const std::string& name, Words& into, const std::string& help) {
    value(name, "COLUMNS", help, [&into](const std::string& given) { into.push_back(given); });
    latest_->expected(1, -1)->allow_extra_args();
  }

  template <class Number, class Into>
  void number(const std::string& name, Into& into, Number least, Number most, const std::string& help,
              const std::string& type = std::is_integral_v<Number> ? "N" : "SHARE") {
    value(name, type, help, [=, &into](const std::string& given) {
      const std::optional<Number> parsed = number_in<Number>(given);
      const Number number = parsed.value_or(least);
      if (!parsed || number < least || number > most) {
        refuse(name, " is ", cited(given), "; give a ", std::is_integral_v<Number> ? "whole " : "", "number from ",
               least, " to ", most);
      }
      into = number;
    });
  }

  /// `take` gets the word's place in `words`.
  void choice(const std::string& name, const Words& words, const std::string& help,
              const std::function<void(std::size_t)>& take) {
    std::string all;
    for (const std::string& word : words) all += text(all.empty() ? "" : "|", word);
    value(name, all, help, [=](const std::string& given) {
      for (std::size_t i = 0; i < words.size(); ++i) {
        if (is_spelling_of(given, words[i])) return take(i);
      }
      refuse(name, " is ", cited(given), "; give one of ", all);
    });
  }
  void word(const std::string& name, std::string& into, const Words& words, const std::string& help) {
    choice(name, words, help, [words, &into](std::size_t i) { into = words[i]; });
  }

  void toggle(const std::string& name, const std::string& help, std::function<void()> take) {
    app_.add_flag_callback(name, std::move(take), help)->group(heading_);
  }

 private:
  CLI::App& app_;
  std::string heading_{"Options"};
  CLI::Option* latest_{};
};

char separator_of(const std::string& given) {
  constexpr std::pair<std::string_view, char> names[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},
                                                         {"\\t", '\t'},  {"space", ' '},     {"pipe", '|'}};
  for (const auto& [name, separator] : names) {
    if (same_word(given, name)) return separator;
  }
  if (given.size() != 1 || is_digit(given[0]) || is_letter(given[0]) || given.find_first_of("\"\r\n") == 0) {
    refuse("--separator is ", cited(given), "; give comma, semicolon, tab, space, pipe or one punctuation mark");
  }
  return given[0];
}

void declare(Flags flags, Options& o) {
  constexpr std::ptrdiff_t many = 1'000'000'000;
  flags.string("DATA.csv", "FILE", o.data, "The table to fit. With none, a demonstration runs");

  flags.heading("Columns, by name or by number from 1");
  flags.columns("--target", o.columns.targets, "What to predict (default: the last column)");
  flags.columns("--inputs", o.columns.inputs, "What to predict it from (default: the others)");
  flags.columns("--categorical", o.columns.categorical, "Columns whose numbers are categories");
  flags.string("--time", "COLUMN", o.time,
               "The input that is time, or none (default: dates, or numbers in even steps)");

  flags.heading("Model");
  flags.word("--model", o.recipe.model, {"auto", "exact", "deep", "neighbours", "series"},
             "Default: auto, which tries models and keeps the best. With a flag that shapes the model, or with "
             "--save but no --effort or --horizon, it is exact or deep by the number of rows");
  flags.string("--kernel", "EXPRESSION", o.recipe.kernel,
               "Such as \"rbf + periodic * matern32\" (default: rbf, or two scales for neighbours and series)");
  flags.word("--mean", o.recipe.mean, {"zero", "constant", "linear"},
             "Default: constant, or linear for neighbours and a series of several inputs");
  flags.word("--likelihood", o.recipe.likelihood,
             {"gaussian", "warped_gaussian", "student_t", "heteroscedastic", "poisson", "bernoulli", "softmax"},
             "Default: gaussian, or a classifier if the target is text");
  flags.number<std::ptrdiff_t>("--depth", o.recipe.depth, 1, 100,
                               "Layers of a deep GP; 1 is a sparse variational GP (default: 2)");
  flags.number<std::ptrdiff_t>("--inducing", o.recipe.inducing, 1, many,
                               "Inducing points in each layer (default: about 100)");
  flags.number<std::ptrdiff_t>("--neighbours", o.recipe.neighbours, 1, 10000,
                               "Rows that each row is conditioned on (default: 30)");

  flags.heading("Fitting (Ctrl-C ends a fit and keeps what it has learned)");
  flags.number("--effort", o.effort, 0.01, 100.0, "Scales the work of --model auto (default: 1)", "FACTOR");
  flags.number<std::ptrdiff_t>("--steps", o.steps, 0, many, "Exactly this many (default: until it levels off)");
  flags.number<std::ptrdiff_t>("--batch", o.batch, 1, many, "Rows in a step of a deep GP (default: 256)");
  flags.number("--restarts", o.restarts, 0, 1000, "Further fits from other starts; the best is kept (default: 0)");
  flags.number<std::uint64_t>("--seed", o.seed, 0, std::numeric_limits<std::uint64_t>::max(),
                              "Of the held-out rows and the fit (default: 0)");
  flags.number("--threads", o.threads, 0, 1024, "Default: all cores");
  flags.number("--memory", o.gigabytes, 0.001, 1e6, "Refuse a model that needs more (default: 3/4 of the machine's)",
               "GB");

  flags.heading("Results");
  flags.string("--test", "FILE", o.test, "Score on this table, and hold out nothing");
  flags.number("--holdout", o.holdout, 0.0, 0.5, "Of the rows, to score on (default: 0.1)");
  flags.string("--predict", "FILE", o.predict, "Write this table with predictions, as CSV, to standard output");
  flags.value("--horizon", "LENGTH", "Write a forecast instead: 12 for so many steps, or 36h, 30d, \"6 months\"",
              [&o](const std::string& given) {
                o.horizon = Horizon::parse(given);
                if (o.horizon) return;
                refuse("--horizon is ", cited(given), "; give a number of steps, such as 12, or a duration, such as ",
                       "90min, 36h, 30d, 2w, 6mo or 1y");
              });
  flags.string("--output", "OUT.csv", o.output, "Write the predictions here instead");
  flags.number("--level", o.level, 0.001, 0.999999, "Of the intervals (default: 0.95)");
  flags.value("--plot", "OUT.svg", "Draw the fit", [&o](const std::string& given) {
    if (!is_one_of(std::filesystem::path(given).extension().string(), {"", ".svg"})) {
      refuse("--plot is ", cited(given), ", but plots are SVG; end the name in .svg");
    }
    o.plot = given;
  });
  flags.toggle("--json", "Print one JSON object in place of the summary", [&o] { o.json = true; });

  flags.heading("Model files");
  flags.string("--save", "OUT.npz", o.save, "Keep the model, with its column names and encodings");
  flags.string("--load", "FILE", o.load, "Use a saved model. DATA.csv is then optional, and only scored");
  flags.toggle("--resume", "Go on training the loaded model on DATA.csv", [&o] { o.resume = true; });

  flags.heading("Reading tables (default: found from each file)");
  flags.value("--encoding", "NAME", "Such as utf-8, windows-1250 or shift_jis", [&o](const std::string& given) {
    if (!is_known_encoding(given)) {
      refuse("--encoding is ", cited(given), "; give a name such as utf-8, utf-16le, windows-1250 or shift_jis");
    }
    o.table = with_unicode(o.table, given);
  });
  flags.value("--separator", "MARK", "comma, semicolon, tab, space, pipe or a character",
              [&o](const std::string& given) { o.table.separator = separator_of(given); });
  flags.toggle("--header", "The first row holds names", [&o] { o.table.header = true; });
  flags.toggle("--no-header", "The first row holds data", [&o] { o.table.header = false; });
  flags.choice("--decimal", {"point", "comma"}, "The decimal mark",
               [&o](std::size_t i) { o.columns.conventions.decimal = static_cast<Decimal>(i); });
  flags.choice("--dates", {"day-first", "month-first"}, "The order in 01/02/2024",
               [&o](std::size_t i) { o.columns.conventions.dates = static_cast<DateOrder>(i); });
}

/// Without --model, the other flags say which is meant. It stays empty where the number of rows is to decide.
void infer_model(const CLI::App& app, Options& o) {
  if (!o.recipe.model.empty() || o.data.empty() || !o.load.empty()) return;
  if (o.recipe.neighbours) o.recipe.model = "neighbours";
  for (const char* name : {"--kernel", "--mean", "--likelihood", "--depth", "--inducing", "--neighbours", "--steps",
                           "--batch", "--restarts"}) {
    if (app.count(name) > 0) return;
  }
  // Programs load the file of a bare --save into a model with the usual parts.
  o.saving_rules_out_auto = !o.save.empty() && app.count("--effort") == 0 && !o.horizon;
  if (!o.saving_rules_out_auto) o.recipe.model = "auto";
}

/// A flag that would have no effect is a mistake.
void check_together(const CLI::App& app, const Options& o) {
  const auto forbid = [&](bool when, std::initializer_list<const char*> names, std::string_view why) {
    for (const char* name : names) {
      if (when && app.count(name) > 0) refuse(name, ' ', why);
    }
  };
  if (o.data.empty() && app.count("--target") + app.count("--inputs") + app.count("--categorical") > 0 &&
      o.load.empty()) {
    refuse("there is no DATA.csv; give it first, since a list of columns runs on to the next flag");
  }
  forbid(o.is_demonstration(),
         {"--test", "--predict", "--save", "--holdout", "--model", "--likelihood", "--neighbours", "--separator",
          "--header", "--no-header", "--decimal", "--dates", "--encoding", "--time", "--horizon", "--effort"},
         "does not apply to the demonstration; give a DATA.csv to fit");
  forbid(!o.load.empty(),
         {"--model", "--kernel", "--mean", "--likelihood", "--depth", "--inducing", "--neighbours", "--target",
          "--inputs", "--categorical", "--effort"},
         "cannot be given with --load, whose file settles the model and its columns");
  forbid(o.load.empty() || o.data.empty(), {"--resume"}, "needs both --load and a DATA.csv");
  forbid(!o.fits(), {"--steps", "--batch", "--restarts", "--holdout"},
         "has no effect, since --load fits nothing; add --resume to go on training");
  forbid(!o.fits() && !o.data.empty(), {"--test"}, "and DATA.csv would both be scored; give one, or add --resume");
  forbid(!o.fits() && o.data.empty() && o.test.empty(), {"--plot"}, "needs rows to draw; give a DATA.csv");
  forbid(o.data.empty(), {"--time"}, "needs a DATA.csv, whose rows give the times");
  forbid(o.recipe.is_automatic(), {"--kernel", "--mean", "--steps", "--restarts"},
         "does not go with --model auto, which chooses that itself; --effort scales its work");
  forbid(o.recipe.is_automatic(), {"--likelihood"},
         "does not go with --model auto, which chooses that itself; to classify numbers, list the target in "
         "--categorical");
  forbid(!o.recipe.is_automatic(), {"--effort"}, "is for --model auto, but other flags shape the model");
  forbid(!o.predict.empty(), {"--horizon"}, "and --predict would both write predictions; give one of them");
  forbid(!o.recipe.model.empty() && !o.recipe.is_deep(), {"--depth", "--inducing", "--batch"},
         text("is for a deep GP, but the model is ", o.recipe.model));
  forbid(!o.recipe.uses_neighbours(), {"--neighbours"},
         text("is for --model neighbours, but the model is ", o.recipe.model));
  forbid(!o.test.empty(), {"--holdout"}, "has no effect with --test; give one of them");
  forbid(!o.predicts(), {"--output"}, "names the file for predictions; add --predict FILE or --horizon");
  forbid(app.count("--header") > 0, {"--no-header"}, "contradicts --header; give one of them");
}

}  // namespace

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options{.table = with_unicode()};
  CLI::App app("Fits a Gaussian process to a table, scores it, and predicts with error bars.", "fit_csv");
  declare(Flags(app), options);
  try {
    app.parse(shielded_arguments(argc, argv));
    infer_model(app, options);
    check_together(app, options);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    std::cerr << "fit_csv: " << error.what() << "\nfit_csv --help lists the options.\n";
    return 2;
  }
  if (options.is_demonstration() && options.plot.empty()) options.plot = "fit_csv_demo.svg";
  if (options.json && options.predicts_to_stdout()) {
    const std::string& source =
        !options.horizon ? options.predict : (options.data.empty() ? options.load : options.data);
    options.output =
        std::filesystem::path(source).stem().string() + (options.horizon ? ".forecast.csv" : ".predictions.csv");
  }
  return options;
}

}  // namespace gpstack::examples
