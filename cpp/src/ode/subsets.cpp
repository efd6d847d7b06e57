#include "ode/subsets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace fewfit::ode {
namespace {

constexpr std::size_t kBeamWidth = 12;
constexpr std::size_t kAdditions = 8;
// Sizes this far above the best one's are still searched.
constexpr std::size_t kSizesAhead = 3;
constexpr double kClose = 10;
constexpr Index kMostExpansions = 600;

std::vector<Index> columns_of(const SubsetProblem& problem, const std::vector<Index>& groups) {
  std::vector<Index> columns;
  for (const Index g : groups) {
    for (Index c = 0; c < problem.groups[g].columns; ++c)
      columns.push_back(problem.groups[g].first + c);
  }
  return columns;
}

// Cholesky elimination of all but the last of some columns, in the lower triangle of a row-major
// matrix. One that the earlier ones explain is left at 0. Returns what is left of the last.
double eliminate(const SubsetProblem& problem, const std::vector<Index>& columns,
                 std::vector<double>& matrix) {
  const Index size = columns.size();
  for (Index i = 0; i < size; ++i) {
    double* row = &matrix[i * size];
    for (Index j = 0; j <= i; ++j) {
      for (Index k = 0; k < j; ++k) row[j] -= row[k] * matrix[j * size + k];
      if (j < i) row[j] = matrix[j * size + j] > 0 ? row[j] / matrix[j * size + j] : 0;
    }
    if (i + 1 < size) row[i] = row[i] > problem.least[columns[i]] ? std::sqrt(row[i]) : 0;
  }
  return matrix.back();
}

// The groups whose addition leaves the least cost.
std::vector<Index> best_additions(const SubsetProblem& problem, const std::vector<Index>& chosen,
                                  Index usable) {
  const Index target = problem.width - 1;
  const Group& last = problem.groups[usable - 1];
  const std::vector<Index> held = columns_of(problem, chosen);
  const Index reach = std::max(last.first + last.columns, held.empty() ? 0 : held.back() + 1);
  // The Cholesky rows of the subset's columns, against the usable columns and then the target.
  std::vector<std::vector<double>> rows;
  for (const Index column : held) {
    const double* source = &problem.gram[column * problem.width];
    std::vector<double> row(source, source + reach);
    row.push_back(source[target]);
    for (const std::vector<double>& earlier : rows) {
      const double weight = earlier[column];
      for (Index c = 0; c <= reach; ++c) row[c] -= weight * earlier[c];
    }
    if (!(row[column] > problem.least[column])) continue;
    const double scale = 1 / std::sqrt(row[column]);
    for (double& value : row) value *= scale;
    rows.push_back(std::move(row));
  }
  std::vector<std::pair<double, Index>> ranked;
  std::vector<Index> columns;
  std::vector<double> matrix;
  for (Index g = 0; g < usable; ++g) {
    const Group& group = problem.groups[g];
    const auto is_alike = [&](Index other) { return problem.groups[other].kind == group.kind; };
    if (std::any_of(chosen.begin(), chosen.end(), is_alike)) continue;
    const Index size = group.columns + 1;
    columns.resize(size);
    matrix.assign(size * size, 0.0);
    for (Index i = 0; i < size; ++i) {
      columns[i] = i < group.columns ? group.first + i : target;
      for (Index j = 0; j <= i && j < group.columns; ++j) {
        double value = problem.gram[columns[i] * problem.width + columns[j]];
        for (const auto& row : rows) value -= row[std::min(columns[i], reach)] * row[columns[j]];
        matrix[i * size + j] = value;
      }
    }
    const double change = eliminate(problem, columns, matrix);
    if (change < 0) ranked.emplace_back(change + group.price, g);
  }
  const std::size_t count = std::min(kAdditions, ranked.size());
  std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end());
  std::vector<Index> best(count);
  for (std::size_t k = 0; k < count; ++k) best[k] = ranked[k].second;
  return best;
}

class Beams {
 public:
  Beams(const SubsetProblem& problem, Index max_size) : problem_(problem), max_size_(max_size) {}

  void offer(std::vector<Index> groups) {
    std::sort(groups.begin(), groups.end());
    if (!seen_.insert(groups).second) return;
    Entry entry{problem_.solve(std::move(groups)), {}};
    if (!std::isfinite(entry.subset.cost)) return;
    for (const Index g : entry.subset.groups) entry.kinds.insert(problem_.groups[g].kind);
    std::vector<Entry>& beam = beams_[entry.subset.groups.size()];
    const auto twin = std::find_if(beam.begin(), beam.end(),
                                   [&](const Entry& e) { return e.kinds == entry.kinds; });
    if (twin != beam.end()) {
      if (twin->subset.cost <= entry.subset.cost) return;
      beam.erase(twin);
    }
    const bool is_oversized = entry.subset.groups.size() > max_size_;
    if (!is_oversized) best_ = std::min(best_, {entry.subset.cost, entry.subset.groups.size()});
    const auto place = std::find_if(beam.begin(), beam.end(), [&](const Entry& e) {
      return e.subset.cost > entry.subset.cost;
    });
    beam.insert(place, std::move(entry));
    if (beam.size() > (is_oversized ? 1 : kBeamWidth)) beam.pop_back();
  }

  // Takes the best subset of each size that has not been taken yet. Beyond the promising sizes,
  // only the very best is, so that a large seed can shrink.
  std::vector<Subset> take() {
    const std::size_t promising = promising_size();
    std::vector<Subset> taken;
    for (auto& [size, beam] : beams_) {
      const auto end = size <= promising ? beam.end() : beam.begin() + 1;
      const auto fresh = std::find_if(beam.begin(), end, [](const Entry& e) { return !e.taken; });
      if (fresh == end) continue;
      fresh->taken = true;
      taken.push_back(fresh->subset);
    }
    return taken;
  }

  std::size_t promising_size() const { return std::min(max_size_, best_.second + kSizesAhead); }
  double least_cost() const { return best_.first; }

  std::vector<Subset> held() const {
    std::vector<Subset> all;
    for (const auto& [size, beam] : beams_) {
      for (std::size_t k = 0; k < beam.size() && size <= max_size_; ++k)
        all.push_back(beam[k].subset);
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const Subset& a, const Subset& b) { return a.cost < b.cost; });
    return all;
  }

 private:
  struct Entry {
    Subset subset;
    std::set<Index> kinds;
    bool taken = false;
  };

  const SubsetProblem& problem_;
  std::size_t max_size_;
  std::map<std::size_t, std::vector<Entry>> beams_;
  std::set<std::vector<Index>> seen_;
  std::pair<double, std::size_t> best_{INFINITY, 0};  // its cost and size
};

}  // namespace

Subset SubsetProblem::solve(std::vector<Index> chosen) const {
  std::vector<Index> columns = columns_of(*this, chosen);
  const Index count = columns.size();
  const Index size = count + 1;
  columns.push_back(width - 1);
  std::vector<double> matrix(size * size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) matrix[i * size + j] = gram[columns[i] * width + columns[j]];
  }
  Subset subset{std::move(chosen), std::vector<double>(count, 0.0),
                eliminate(*this, columns, matrix)};
  for (Index i = count - 1; i >= 0; --i) {
    double value = matrix[count * size + i];
    for (Index k = i + 1; k < count; ++k) value -= matrix[k * size + i] * subset.coefficients[k];
    subset.coefficients[i] = matrix[i * size + i] > 0 ? value / matrix[i * size + i] : 0;
  }
  const double* own = subset.coefficients.data();
  for (const Index g : subset.groups) {
    subset.cost += groups[g].price;
    // A derivative stands for a small change of its constant, and must not serve as another term.
    for (Index c = 1; c < groups[g].columns; ++c) {
      const double beyond = own[c] == 0 ? 0 : std::max(0.0, std::abs(own[c] / own[0]) - 1);
      subset.cost += std::min(10 * beyond, 60.0);
    }
    own += groups[g].columns;
  }
  return subset;
}

std::vector<Subset> best_subsets(const SubsetProblem& problem, Index usable,
                                 const std::vector<std::vector<Index>>& seeds, Index max_size,
                                 Team& team) {
  Beams beams(problem, max_size);
  beams.offer({});
  for (const std::vector<Index>& seed : seeds) beams.offer(seed);
  std::set<std::vector<Index>> grown;
  const auto grow = [&](const std::vector<Index>& groups) {
    if (groups.size() >= beams.promising_size() || !grown.insert(groups).second) return;
    for (const Index group : best_additions(problem, groups, usable)) {
      std::vector<Index> more = groups;
      more.push_back(group);
      beams.offer(std::move(more));
    }
  };
  for (Index expansions = 0; expansions < kMostExpansions;) {
    const std::vector<Subset> taken = beams.take();
    if (taken.empty()) break;
    for (const Subset& subset : taken) {
      team.poll();
      ++expansions;
      // Near the top, each group is also exchanged, and each is tried alone with a new partner,
      // though what that starts from may be too poor for its own beam.
      const bool is_close = subset.cost < beams.least_cost() + kClose;
      for (std::size_t k = 0; k < subset.groups.size(); ++k) {
        std::vector<Index> fewer = subset.groups;
        fewer.erase(fewer.begin() + k);
        if (is_close) grow(fewer);
        if (is_close) grow({subset.groups[k]});
        beams.offer(std::move(fewer));
      }
      grow(subset.groups);
    }
  }
  return beams.held();
}

}  // namespace fewfit::ode
