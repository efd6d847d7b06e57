#include "cluster/partition.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>
#include <utility>

#include "support/aligned.hpp"

namespace fewfit::cluster {
namespace {

using kernels::kTileRows;

// Steps tend to follow each other in one direction, so a centre goes this many times the way to
// its mean. Below 2, the sum of squares still cannot rise.
constexpr double kStride = 1.8;

// In the units of Rows::for_parts: the search does many multiplications at a time.
Index search_cost(const Rows& rows, const Points& centers) {
  return rows.width() * (centers.size() / rows.cols()) / 32;
}

Index whole_tiles(Index rows) { return divide_up(rows, kTileRows) * kTileRows; }

bool has_empty(const Groups& groups) {
  return std::any_of(groups.begin(), groups.end(), [](const Group& g) { return g.count == 0; });
}

struct Moves {
  Index first = 0;
  std::vector<Row> ids;
  std::vector<Label> from;
};

// Takes the labels `found` for `count` rows from `first` on, and lists those that they change.
Moves take_labels(const Label* found, Index first, Index count, Label* labels) {
  constexpr Index kRun = 16;
  Moves moves = {first, {}, {}};
  labels += first;
  for (Index run = 0; run < count; run += kRun) {
    if (run + kRun <= count && std::memcmp(found + run, labels + run, kRun * sizeof(Label)) == 0) {
      continue;
    }
    Row changed[kRun];
    Index changes = 0;
    for (Index i = run; i < std::min(run + kRun, count); ++i) {
      changed[changes] = i;
      changes += found[i] != labels[i] ? 1 : 0;
    }
    for (const Row i : Span<Row>(changed, changes)) {
      moves.ids.push_back(first + i);
      moves.from.push_back(std::exchange(labels[i], found[i]));
    }
  }
  return moves;
}

}  // namespace

std::vector<Label> nearest_labels(const Rows& rows, const Points& centers, float* leads) {
  std::vector<Label> labels(whole_tiles(rows.size()));
  if (centers.size() > rows.cols()) {
    const Rows::Finder find = rows.finder(centers);
    rows.for_parts(rows.size(), search_cost(rows, centers), [&](Index first, Index count) {
      find(first, count, &labels[first], leads != nullptr ? leads + first : nullptr);
    });
  }
  labels.resize(rows.size());
  return labels;
}

Partition::Partition(const Rows& rows, const Points& centers)
    : Partition(rows, nearest_labels(rows, centers), centers) {}

Partition::Partition(const Rows& rows, std::vector<Label> labels, const Points& near)
    : rows_(&rows), labels_(std::move(labels)), groups_(groups_at(near, rows.cols())) {
  recount();
  if (inertia(groups_, near) > 1e4 * scatter()) recount();
}

void Partition::recount() {
  groups_ = groups_at(means(groups_), rows_->cols());
  rows_->regroup(rows_->all(), labels_.data(), nullptr, groups_);
  peak_scatter_ = scatter();
}

std::vector<std::vector<Row>> Partition::members() const {
  std::vector<std::vector<Row>> ids(size());
  for (Index g = 0; g < size(); ++g) ids[g].reserve(groups_[g].count);
  for (const Row row : rows_->all()) ids[labels_[row]].push_back(row);
  return ids;
}

void Partition::assign(const Points& centers) {
  if (size() == 1) return;
  const Rows::Finder find = rows_->finder(centers);
  std::vector<Moves> parts;
  std::mutex parts_mutex;
  rows_->for_parts(rows_->size(), search_cost(*rows_, centers), [&](Index first, Index count) {
    std::vector<Label> found(whole_tiles(count));
    find(first, count, found.data(), nullptr);
    Moves moves = take_labels(found.data(), first, count, labels_.data());
    const std::lock_guard lock(parts_mutex);
    parts.push_back(std::move(moves));
  });
  std::sort(parts.begin(), parts.end(), [](auto& a, auto& b) { return a.first < b.first; });
  Moves all;
  for (const Moves& part : parts) {
    all.ids.insert(all.ids.end(), part.ids.begin(), part.ids.end());
    all.from.insert(all.from.end(), part.from.begin(), part.from.end());
  }
  if (all.ids.empty()) return;
  std::vector<Label> to(all.ids.size());
  for (Index i = 0; i < to.size(); ++i) to[i] = labels_[all.ids[i]];
  peak_scatter_ = std::max(peak_scatter_, scatter());
  rows_->regroup(all.ids, to.data(), all.from.data(), groups_);
  if (scatter() < 1e-4 * peak_scatter_) recount();
}

Points lloyd(const Assign& assign, Points centers, const Groups& groups, double tolerance,
             Index max_steps) {
  const Groups* current = &groups;
  double last = inertia(groups, centers);
  double stride = 1;
  for (Index step = 0; step < max_steps; ++step) {
    const double scatter = total_scatter(*current);
    Points next = means(*current);
    const bool stalled = last - scatter <= tolerance * scatter;
    if (next == centers || (stalled && stride == 1 && step > 0)) break;
    if (stalled) stride = 1;
    if (stride > 1) {
      for (Index j = 0; j < next.size(); ++j) next[j] += (stride - 1) * (next[j] - centers[j]);
    }
    current = &assign(next);
    if (has_empty(*current)) {
      assign(centers);
      break;
    }
    centers = std::move(next);
    last = scatter;
    if (!stalled) stride = kStride;
  }
  return centers;
}

Points Partition::settle_from(Points centers, double tolerance, Index max_steps) {
  if (has_empty(groups_)) {
    refill();
    centers = means(groups_);
  }
  const auto step = [this](const Points& next) -> const Groups& {
    assign(next);
    return groups_;
  };
  return lloyd(step, std::move(centers), groups_, tolerance, max_steps);
}

void Partition::settle(double tolerance, Index max_steps) {
  Points centers = means(groups_);
  assign(centers);
  settle_from(std::move(centers), tolerance, max_steps);
  refill();
}

void Partition::refill() {
  const Index wanted = size();
  join_down_to(std::count_if(groups_.begin(), groups_.end(), [](auto& g) { return g.count > 0; }));
  while (size() < wanted) {
    const auto narrower = [](const Group& a, const Group& b) { return a.scatter < b.scatter; };
    const auto widest = std::max_element(groups_.begin(), groups_.end(), narrower);
    const Index group = widest - groups_.begin();
    const std::vector<Row> ids = std::move(members()[group]);
    Halves halves = cut_at_mean(*rows_, ids, *widest, 1);
    if (!halves.is_split()) return;
    split(group, std::move(halves));
  }
}

void Partition::move_singly(double tolerance) {
  const auto numbers = first_numbers(size());
  std::vector<float> leads(whole_tiles(rows_->size()));
  for (Index sweep = 0; sweep < kMaxSteps && size() > 1; ++sweep) {
    Points centers = means(groups_);
    const std::vector<Label> nearest = nearest_labels(*rows_, centers, leads.data());
    double lightest = groups_[0].weight;
    for (const Group& group : groups_) lightest = std::min(lightest, group.weight);
    const double before = scatter();
    for (const Row row : rows_->all()) {
      const double weight = rows_->weight(row);
      const double own = groups_[labels_[row]].weight;
      const bool safe = leads[row] * lightest * (own - weight) > (lightest + weight) * own;
      if (weight == 0) {
        labels_[row] = nearest[row];
      } else if (nearest[row] != labels_[row] || !safe) {
        move_if_better(row, centers, numbers);
        rows_->team().poll();
      }
    }
    if (before - scatter() <= tolerance * before) break;
  }
  recount();
}

void Partition::converge() {
  settle(rows_->is_dense() ? 1e-5 : 0, kMaxSteps);
  if (rows_->is_dense()) move_singly(0);
}

double Partition::keep_better(Partition start) {
  start.converge();
  const double reached = start.scatter();
  // Not for a gain of rounding, which would make the choice differ between machines.
  if (reached < scatter() * (1 - 1e-12)) *this = std::move(start);
  return reached;
}

bool Partition::move_if_better(Row row, Points& centers, RowIds numbers) {
  const Index cols = rows_->cols();
  const double weight = rows_->weight(row);
  Group& source = groups_[labels_[row]];
  if (source.count == 1 || source.weight <= weight) return false;
  Vector point(cols);
  Vector costs(size());
  rows_->copy_row(row, point.data());
  double_passes().distances({centers.data(), cols, cols, numbers.data(), size()}, point.data(),
                            costs.data());
  for (Index g = 0; g < size(); ++g) {
    costs[g] *= groups_[g].weight / (groups_[g].weight + (g == labels_[row] ? -weight : weight));
  }
  const Label target = std::min_element(costs.begin(), costs.end()) - costs.begin();
  if (costs[target] >= costs[labels_[row]] * (1 - 1e-10)) return false;
  for (const auto& [g, sign] : {std::pair(labels_[row], -1), std::pair(target, 1)}) {
    Group& group = groups_[g];
    group.count += sign;
    group.weight += sign * weight;
    group.scatter += sign * weight * costs[g];
    const double share = sign * weight / group.weight;
    for (Index j = 0; j < cols; ++j) group.mean[j] += share * (point[j] - group.mean[j]);
    std::copy(group.mean.begin(), group.mean.end(), &centers[g * cols]);
  }
  labels_[row] = target;
  return true;
}

void Partition::split(Index group, Halves halves) {
  for (const Row row : halves.ids[1]) labels_[row] = size();
  groups_[group] = std::move(halves.groups[0]);
  groups_.push_back(std::move(halves.groups[1]));
}

void Partition::join_down_to(Index size) {
  if (size >= this->size()) return;
  std::vector<Label> renamed = first_numbers(this->size());
  for (const auto& [kept, gone] : cheapest_joins(groups_, this->size() - size, rows_->team())) {
    groups_[kept].absorb(groups_[gone]);
    renamed[gone] = kept;
  }
  Groups left;
  for (Index g = 0; g < renamed.size(); ++g) {
    if (renamed[g] == g) {
      renamed[g] = left.size();
      left.push_back(std::move(groups_[g]));
    } else {
      renamed[g] = renamed[renamed[g]];
    }
  }
  groups_ = std::move(left);
  for (Label& label : labels_) label = renamed[label];
}

}  // namespace fewfit::cluster
