// Which columns of a table are inputs and targets, and how their cells become numbers.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/column.hpp"
#include "support/table.hpp"

namespace gpstack::examples {

/// A column is given by its name, or else by its number from 1; "a,b" is two, unless a column has that name. Messages
/// name these as --target, --inputs and --categorical.
struct EncodingOptions {
  std::vector<std::string> targets{};      ///< The last column if empty.
  std::vector<std::string> inputs{};       ///< All the others if empty.
  std::vector<std::string> categorical{};  ///< Columns that are categories even though they hold numbers.
  bool classes{};                          ///< The targets are class names, as text or numbers.
  bool classes_if_text{};                  ///< They are if all of them are text or `categorical`.
  Conventions conventions{};
  /// The table is for a model that takes categories and gaps itself. A text input is then one feature, the index of its
  /// category, or `new_category`. A missing input is NaN, and so is a missing number among several targets.
  bool keeps_gaps{};
};

/// The code of a category that the training table lacks.
inline constexpr double new_category = -1;

/// A column of the training table.
struct Variable {
  std::string name{};
  std::size_t position{};
  Kind kind{};
  std::vector<std::string> categories{};  ///< For Kind::text: numbers in order, then text in order.
  int first_year{usual_first_year};       ///< For Kind::date: the earliest year that two digits stand for.

  bool operator==(const Variable&) const = default;
};

/// A column of X.
struct Feature {
  std::string name{};   ///< "age", or "colour=red".
  std::size_t input{};  ///< Its source, in Encoding::inputs().
};

/// The usable rows of a table as numbers. "support/matrices.hpp" turns them into matrices.
struct Encoded {
  std::vector<std::vector<double>> x{};  ///< One vector for each feature.
  std::vector<std::vector<double>> y{};  ///< One for each target. A class is its index in Variable::categories.
  std::vector<std::size_t> rows{};       ///< The table's row for each row here.
  std::vector<std::size_t> skipped{};    ///< The table's rows that lack a cell that is needed.
  std::vector<std::string> notes{};      ///< All that the user should be told, the table's notes included.
};

class Encoding {
 public:
  /// Chooses the encoding from a training table. Every fault is an InputError that names its place and a remedy.
  static Encoding choose(const Table& table, const EncodingOptions& options = {});
  /// For a model that came without names: numbers x1, x2, … and then the targets, whose classes are 0, 1, … if they
  /// have any.
  static Encoding by_position(std::size_t inputs, std::size_t targets, std::size_t classes, bool keeps_gaps = false);

  /// Inputs and targets, for training and testing. Columns are matched by name, or by position without a header.
  /// What `given` leaves unknown is taken from the options of `choose`.
  [[nodiscard]] Encoded encode(const Table& table, Conventions given = {}) const { return apply(table, true, given); }
  /// Inputs alone, for predicting. The targets may be absent or empty.
  [[nodiscard]] Encoded encode_inputs(const Table& table, Conventions given = {}) const {
    return apply(table, false, given);
  }

  /// Reads a further file, with the training file's names and decimal mark as hints.
  [[nodiscard]] Table read(const std::filesystem::path& path, TableOptions options = {}) const;

  [[nodiscard]] const std::vector<Variable>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Variable>& targets() const { return targets_; }
  [[nodiscard]] std::vector<Feature> features() const;
  [[nodiscard]] bool keeps_gaps() const { return keeps_gaps_; }
  /// The table's column for one of `inputs()`. The table must be one that `encode` accepts.
  [[nodiscard]] std::size_t column_of(const Table& table, std::size_t input) const;
  /// What `choose` decided: columns left out, categories, time axes. Not kept by `to_text`.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  [[nodiscard]] std::string to_text() const;
  /// Throws FileError if `text` is damaged or comes from a later version.
  static Encoding from_text(std::string_view text);

 private:
  Encoding() = default;
  [[nodiscard]] Encoded apply(const Table& table, bool with_targets, Conventions given) const;
  [[nodiscard]] std::vector<std::size_t> locate(const Table& table, const std::vector<Variable>& wanted) const;
  /// Whether each row has the cells that it needs. `gaps` marks the missing cells of each input, and then of any
  /// targets.
  [[nodiscard]] std::vector<bool> usable_rows(const std::vector<std::vector<bool>>& gaps) const;

  std::vector<Variable> inputs_;
  std::vector<Variable> targets_;
  std::size_t width_{};
  bool has_header_{};
  bool keeps_gaps_{};
  Conventions conventions_;  // Those of the training file.
  Conventions given_;        // The options of this run, which are not saved.
  std::vector<std::string> notes_;
};

}  // namespace gpstack::examples
