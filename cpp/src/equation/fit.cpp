#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>

#include "equation/finalists.hpp"
#include "equation/origins.hpp"
#include "equation/polish.hpp"
#include "equation/search.hpp"
#include "equation/slips.hpp"
#include "equation/tuning.hpp"
#include "equation/variables.hpp"
#include "fewfit/equation.hpp"
#include "support/check.hpp"

namespace fewfit::equation {
namespace {

// Only the chosen equation is fitted to more rows than this.
constexpr Index kPathRows = 32768;
// With more variables than the first number, they enter by shortlists, for up to that many rounds.
constexpr Index kMostVariables = 40, kShortlist = 10, kShortlistRounds = 3;

// The share of the effort that goes into judging extreme rows by the others.
constexpr double kProbeEffort = 0.15;

void check(const Table& table, const Options& options) {
  const Index rows = table.x.rows, columns = table.x.cols;
  require(rows > 0, "an equation needs at least 1 row");
  require(table.y.size() == rows, "expected ", rows, " targets, got ", table.y.size());
  require_weights(table.weights, rows);
  require(options.max_constants >= 1 && options.max_constants <= kMaxConstants,
          "max_constants must be from 1 to ", kMaxConstants, "; got ", options.max_constants);
  require(options.effort > 0 && std::isfinite(options.effort), "effort must be positive; got ",
          options.effort);
  require(options.levels.empty() || options.levels.size() == columns, "expected levels for ",
          columns, " columns, got ", options.levels.size());
  require(options.monotone.empty() || options.monotone.size() == columns,
          "expected a monotone sign for ", columns, " columns, got ", options.monotone.size());
  require(options.groups.empty() || options.groups.size() == rows, "expected ", rows,
          " groups, got ", options.groups.size());
  for (const Index group : options.groups) require(group >= 0, "a group's code is negative");
  for (const Index column : options.required) {
    require(column >= 0 && column < columns, "the required column ", column, " is not one of ",
            columns);
  }
  require(options.errors != Errors::relative || options.loss == Loss::squared,
          "relative errors go with squared loss alone");
}

Vocabulary vocabulary_of(const Functions& functions) {
  Vocabulary vocabulary{{}, functions.power, functions.divide};
  const std::pair<Part, bool> parts[] = {
      {Part::bracket, true},        {Part::levels, true},        {Part::exp, functions.exp},
      {Part::log, functions.log},   {Part::sin, functions.sin},  {Part::tanh, functions.tanh},
      {Part::cosh, functions.cosh}, {Part::hinge, functions.max}};
  for (const auto& [part, allowed] : parts) vocabulary.parts[static_cast<int>(part)] = allowed;
  return vocabulary;
}

// The best few of each size, to start the next search from.
std::vector<Model> front_of(const Pool& pool) {
  std::vector<const Candidate*> sorted;
  for (const Candidate& candidate : pool.candidates()) {
    if (candidate.eligible) sorted.push_back(&candidate);
  }
  std::stable_sort(sorted.begin(), sorted.end(), [](const Candidate* a, const Candidate* b) {
    return a->model.length < b->model.length;
  });
  std::vector<Model> front;
  std::vector<int> taken(kMaxConstants + 1);
  for (const Candidate* candidate : sorted) {
    if (taken[candidate->size]++ == 0 || front.size() < Tuning::kLeastSeeds)
      front.push_back(candidate->model);
  }
  return front;
}

class Fit {
 public:
  Fit(const Table& table, const Options& options, const Execution& execution,
      const std::vector<Index>& shifted = {})
      : table_(table),
        options_(options),
        objective_(options.loss, options.quantile, Objective::Output::mean),
        team_(execution) {
    objective_.check_targets(table.y, table.weights);
    prepared_ = prepare(table, options, shifted);
    require(options.errors != Errors::relative || prepared_.scaling.positive_target,
            "relative errors need targets that are all positive, or all negative");
    scaling_ = prepared_.scaling;
    absolute_ = options.errors != Errors::relative;
    relative_ = options.errors != Errors::absolute && scaling_.positive_target;
  }

  Result run() {
    const Index rows = prepared_.shuffled.size();
    const bool two_samples = rows > 1.5 * Tuning::kFirstRows;
    const Index first_rows = two_samples ? Tuning::kFirstRows : rows;
    if (scaling_.variables.size() > kMostVariables) {
      search_by_shortlists(first_rows);
    } else {
      pool_ = search_on(first_rows, {}, budget(Tuning::kFirstWork, 0, 0.5));
    }
    std::vector<Model> seeds = front_of(pool_);
    const bool lawless = pool_.best().size > Tuning::kMostConstantsOfLaw || !pool_.best().finite;
    if (lawless) {
      relative_ &= !absolute_ || !overstates_large_errors(pool_.best().model);
      add_rational_seeds(seeds);
    }
    // A robust loss turns linear at a scale that shrinks with the errors.
    if (changes_rows() || two_samples || lawless || objective_.robust()) {
      Budget second = budget(Tuning::kSecondWork * (two_samples ? 1 : 0.5), 0.7, 0.9);
      second.boost = 1;
      second.patience *= Tuning::kSecondPatience;
      pool_ =
          search_on(std::min<Index>(prepared_.shuffled.size(), Tuning::kSecondRows), seeds, second);
    }
    return finish();
  }

  // So that the lengths of their equations can be compared.
  void keep_to_rows_of(const Fit& other) {
    prepared_.shuffled = other.prepared_.shuffled;
    prepared_.strict = other.prepared_.strict;
    prepared_.gappy.clear();
  }

  // Of the equation that run() chose.
  const Model& chosen() const { return chosen_; }
  const Scaling& scaling() const { return scaling_; }

 private:
  Span<Index> first(Index count) const { return {prepared_.shuffled.data(), count}; }

  Context context() const {
    return {
        *sample_,  *prices_, objective_, vocabulary_of(options_.functions), options_.max_constants,
        absolute_, relative_};
  }

  Budget budget(double work, double from, double to) const {
    return {work * options_.effort, Tuning::kMostBoost, options_.effort, from, to};
  }

  Pool search_on(Index rows, std::vector<Model> seeds, const Budget& budget) {
    sample_ = std::make_unique<Sample>(table_, first(rows), scaling_);
    const Sample& sample = *sample_;
    for (Model& seed : seeds) seed.relative &= relative_;
    Evaluator evaluator;
    Span<double> output;
    if (!seeds.empty()) output = {evaluator.forward(seeds[0].sum, sample), rows};
    if (!std::all_of(output.begin(), output.end(), [](double f) { return std::isfinite(f); }))
      output = {};
    objective_.adapt(output, {sample.target(), rows}, {sample.weights(), rows});
    prices_ = std::make_unique<Prices>(sample, objective_, prepared_.scaling.variables.size());
    return search(context(), seeds, budget, team_, result_.stats);
  }

  // Where no law turns up, a search is led by its first steps. Sums of ratios with whole exponents
  // are quick to search afresh, and are often the better start.
  void add_rational_seeds(std::vector<Model>& seeds) {
    Context rational = context();
    rational.vocabulary =
        vocabulary_of({options_.functions.divide, false, false, false, false, false, false, false});
    const Pool pool =
        search(rational, {}, budget(Tuning::kRationalWork, 0.5, 0.7), team_, result_.stats);
    for (Model& model : front_of(pool)) seeds.push_back(std::move(model));
  }

  // Errors may grow with the target, but more slowly. Relative ones then neglect its large values.
  bool overstates_large_errors(const Model& model) const {
    if (!model.relative) return false;
    Fitter fitter(objective_);
    const double loss = fitter.loss(model, *sample_);
    const double* residuals = fitter.linearise(model, *sample_);
    double squares = 0, fourths = 0, weighted = 0;
    for (Index i = 0; i < sample_->rows(); ++i) {
      const double square = std::pow(sample_->target()[i], 2);
      squares += square;
      fourths += square * square;
      weighted += square * residuals[i] * residuals[i];
    }
    const bool enough_large_rows = squares * squares / fourths > count_parameters(model.sum);
    return enough_large_rows && weighted / squares < 0.5 * loss / sample_->rows();
  }

  // Each round adds the variables that go best with what is still unexplained.
  void search_by_shortlists(Index rows) {
    const Scaling& all = prepared_.scaling;
    std::vector<bool> taken(all.variables.size());
    const auto take = [&](Index j) {
      taken[j] = true;
      scaling_.variables.push_back(all.variables[j]);
    };
    scaling_.variables.clear();
    for (Index j = 0; j < all.variables.size(); ++j) {
      if (holds(options_.required, all.variables[j].input)) take(j);
    }
    const Sample targets(table_, first(rows), scaling_);
    Fitter fitter(objective_);
    const double* residuals = targets.target();
    double shortest = HUGE_VAL;
    for (Index round = 0; round < kShortlistRounds; ++round) {
      for (const Index j : shortlist(table_, all, taken, first(rows), residuals,
                                     round == 0 ? 2 * kShortlist : kShortlist))
        take(j);
      const double share = 0.5 / kShortlistRounds;
      pool_ = search_on(rows, front_of(pool_),
                        budget(Tuning::kFirstWork / 2, round * share, (round + 1) * share));
      const Model& best = pool_.best().model;
      if (best.length > shortest - 1) break;
      shortest = best.length;
      fitter.loss(best, *sample_);
      residuals = fitter.linearise(best, *sample_);
    }
  }

  // The table's columns that the model reads for their values alone, with no term for their gaps.
  std::vector<Index> columns_of(const Model& model) const {
    std::set<Index> read, flagged;
    for_each_term(model.sum, [&](const Term& term) {
      for (const Power& power : term.powers) {
        const Variable& variable = scaling_.variables[power.variable];
        (variable.kind == Variable::Kind::gap ? flagged : read).insert(variable.input);
      }
    });
    for (const Index column : flagged) read.erase(column);
    return {read.begin(), read.end()};
  }

  // Those with no gap in a strict column that the model reads.
  std::vector<Index> rows_for(const Model& model, Index most) const {
    std::vector<Index> strict, rows;
    for (const Index column : columns_of(model)) {
      if (holds(prepared_.strict, column)) strict.push_back(column);
    }
    // Not every n-th row, which a period in the table would bias.
    const bool sampled = prepared_.shuffled.size() > most && options_.loss != Loss::logistic;
    for (const Index row : sampled ? first(most) : Span<Index>(prepared_.rows)) {
      const auto has_gap = [&](Index input) { return std::isnan(table_.x(row, input)); };
      if (std::none_of(strict.begin(), strict.end(), has_gap)) rows.push_back(row);
    }
    if (sampled) std::sort(rows.begin(), rows.end());
    return rows;
  }

  // Only the gaps in the columns that have turned out to matter need cost their rows.
  bool changes_rows() {
    return !prepared_.gappy.empty() &&
           choose_rows(table_, options_, columns_of(pool_.best().model), prepared_) > 0;
  }

  Result finish() {
    std::vector<Index> groups;
    if (!options_.groups.empty()) {
      for (const Index row : first(sample_->rows())) groups.push_back(options_.groups[row]);
    }
    const Finalists finalists = finalists_of(pool_, context(), options_.required, groups);
    const Candidate& chosen = finalists.path[finalists.chosen];
    chosen_ = chosen.model;
    Polisher polisher(table_, scaling_, objective_, options_, team_);
    const auto polished = [&](const Candidate& candidate) {
      const std::vector<Index> rows =
          rows_for(candidate.model, &candidate == &chosen ? table_.x.rows : kPathRows);
      Equation equation = polisher.polish(candidate.model, candidate.finite, rows);
      equation.length = candidate.model.length - chosen.model.length;
      return equation;
    };
    for (const Candidate& candidate : finalists.path) result_.path.push_back(polished(candidate));
    for (const Candidate& candidate : finalists.rivals)
      result_.rivals.push_back(polished(candidate));
    result_.chosen = finalists.chosen;
    result_.fills = prepared_.fills;
    return std::move(result_);
  }

  const Table& table_;
  const Options& options_;
  Objective objective_;
  Team team_;
  Prepared prepared_;
  // The prepared scaling, with only the variables that have entered.
  Scaling scaling_;
  // The kinds of error that may be used.
  bool absolute_, relative_;
  std::unique_ptr<Sample> sample_;
  std::unique_ptr<Prices> prices_;
  Pool pool_;
  Model chosen_;
  Result result_;
};

Result from_best_origins(const Table& table, const Options& options, const Execution& execution) {
  Fit plain(table, options, execution);
  Result first = plain.run();
  const auto [columns, head_start] = shifts_for(plain.chosen().sum, plain.scaling());
  if (columns.empty()) return first;
  Fit shifted(table, options, execution, columns);
  shifted.keep_to_rows_of(plain);
  Result second = shifted.run();
  const double gain = head_start + plain.chosen().length - shifted.chosen().length;
  return better_of(std::move(first), std::move(second), gain);
}

}  // namespace

Result fit(MatrixView<double> x, Span<double> y, Span<double> weights, const Options& options,
           const Execution& execution) {
  const Table table{x, y, weights};
  check(table, options);
  const std::vector<Extremes> extremes = find_extremes(table, options);
  if (extremes.empty()) return from_best_origins(table, options, execution);

  std::vector<double> kept(weights.begin(), weights.end());
  kept.resize(x.rows, 1.0);
  std::vector<double> ordinary = kept;
  for (const Extremes& some : extremes) {
    for (const Index row : some.rows) ordinary[row] = 0;
  }
  Options quick = options;
  quick.effort *= kProbeEffort;
  quick.required.clear();
  const Table without{x, y, ordinary};
  const std::vector<Index> slips =
      slips_among(extremes, without, options, Fit(without, quick, execution).run());
  for (const Index row : slips) kept[row] = 0;
  Result result = from_best_origins({x, y, kept}, options, execution);
  result.slips = slips;
  return result;
}

std::vector<double> predict(const Equation& equation, MatrixView<double> x, Span<double> fills,
                            const Execution& execution) {
  require(fills.empty() || fills.size() == x.cols, "expected ", x.cols, " fills, got ",
          fills.size());
  // Wherever a column is read for its value, a case for its gaps goes before it.
  formula::Formula filled{equation.formula.inputs, equation.formula.parameters, {}, {}};
  formula::check(equation.formula);
  std::vector<Index> moved;
  for (formula::Node node : equation.formula.nodes) {
    for (Index& argument : node.arguments) {
      const formula::Node& read = equation.formula.nodes[argument];
      const bool tested = node.op == formula::Op::missing || node.op == formula::Op::one_of;
      argument = moved[argument];
      if (read.op != formula::Op::input || tested || read.index >= fills.size()) continue;
      const Index gap = filled.call(formula::Op::missing, {argument});
      argument = filled.call(formula::Op::cases, {gap, filled.number(fills[read.index]), argument});
    }
    moved.push_back(filled.append(std::move(node)));
  }
  for (const Index output : equation.formula.outputs) filled.outputs.push_back(moved[output]);
  return formula::Evaluator(filled).values(x, equation.constants, execution);
}

}  // namespace fewfit::equation
