#include "rules/cube.hpp"

#include <algorithm>
#include <limits>

namespace fewfit::rules {
namespace {

constexpr Index kMaxSteps = 24;

// Beside its conditions, where a plain one is 1.
constexpr double kRuleLength = 0.5;

// Narrows the side of the same variable, if there is one.
void add_side(std::vector<Side>& sides, const Side& side) {
  for (Side& existing : sides) {
    if (existing.column != side.column) continue;
    existing.levels &= side.levels;
    return;
  }
  sides.push_back(side);
}

}  // namespace

CubeSearch::CubeSearch(const Coding& coding, Index max_sides, Team* team)
    : coding_(coding),
      max_sides_(max_sides > 0 ? std::min(max_sides, kMaxSteps) : kMaxSteps),
      team_(team),
      side_rows_(kMaxSteps) {
  for (auto& listed : listed_) listed.resize(coding.words());
  for (auto& counts : counts_) counts.resize(coding.tiles() * Coding::kTile);
}

double CubeSearch::worth(const Cube& cube, const Goal& goal) const {
  return coding_.weigh(cube.rows, goal.wanted) -
         goal.penalty * coding_.weigh(cube.rows, goal.unwanted) - goal.tolerance * cube.length;
}

double CubeSearch::length_of(const Side& side) const {
  return side_length(coding_.variables[side.column], side.levels);
}

double CubeSearch::length_of(const std::vector<Side>& sides) const {
  double length = kRuleLength;
  for (const Side& side : sides) length += length_of(side);
  return length;
}

void CubeSearch::list_rows(const Goal& goal, const Rows& inside) {
  for (int i = 0; i < 2; ++i) {
    const Rows& rows = i == 0 ? goal.wanted : goal.unwanted;
    listed_size_[i] = coding_.kernels.list_words(rows.data(), inside.data(), coding_.weights.data(),
                                                 coding_.words(), listed_[i].data());
    totals_[i] = coding_.weigh(rows, inside);
  }
}

void CubeSearch::count_tiles(Index first, Index last) {
  for (int i = 0; i < 2; ++i) {
    coding_.kernels.count(coding_.tile(first), last - first, coding_.words(), listed_[i].data(),
                          listed_size_[i], counts_[i].data() + first * Coding::kTile);
  }
}

void CubeSearch::count_variable(Index column) {
  const Variable& variable = coding_.variables[column];
  count_tiles(variable.first_bit / Coding::kTile,
              divide_up(variable.first_bit + variable.bits(), Coding::kTile));
}

// Counts every bit. The first choice gains most now, and the second is the most promising.
std::array<kernels::Choice, 2> CubeSearch::choose(const Goal& goal) {
  const Index tiles = coding_.tiles();
  if (team_ == nullptr) {
    count_tiles(0, tiles);
  } else {
    const Index batch = divide_up(4096, listed_size_[0] + listed_size_[1] + 1);
    team_->for_each(divide_up(tiles, batch), [&](Index task, int /*worker*/) {
      count_tiles(task * batch, std::min(tiles, (task + 1) * batch));
    });
  }
  std::array<kernels::Choice, 2> choices{};
  coding_.kernels.choose({counts_[0].data(), counts_[1].data(), static_cast<float>(totals_[0]),
                          static_cast<float>(totals_[1])},
                         tiles * Coding::kTile, static_cast<float>(goal.penalty), &choices[0],
                         &choices[1]);
  // The last tile is padded with empty sets, which win only if no bit is of any use.
  const auto last_bit = static_cast<std::int32_t>(coding_.column_of_bit.size()) - 1;
  for (auto& choice : choices) {
    if (choice.set > last_bit) choice = {-std::numeric_limits<float>::infinity(), last_bit, false};
  }
  return choices;
}

// The variable's bits must have been counted.
CubeSearch::Fitted CubeSearch::best_side(Index column, const Goal& goal) {
  const Variable& variable = coding_.variables[column];
  const Index levels = variable.levels;
  const float* wanted = counts_[0].data() + variable.first_bit;
  const float* unwanted = counts_[1].data() + variable.first_bit;
  LevelWorths worths;
  double wanted_left = totals_[0];
  double unwanted_left = totals_[1];
  const auto take = [&](Index level, double good, double bad) {
    worths.of[level] = good - goal.penalty * bad;
    worths.is_empty[level] = good + bad < kNegligible;
    wanted_left -= good;
    unwanted_left -= bad;
  };
  for (Index i = 0; i + 1 < levels; ++i) {
    const bool nested = !variable.scale.nominal && i > 0;
    take(i, wanted[i] - (nested ? wanted[i - 1] : 0), unwanted[i] - (nested ? unwanted[i - 1] : 0));
  }
  take(levels, 0, 0);
  if (variable.some_missing)
    take(levels, wanted[variable.value_bits()], unwanted[variable.value_bits()]);
  take(levels - 1, wanted_left, unwanted_left);

  const double if_free = totals_[0] - goal.penalty * totals_[1];
  const Selection best = best_levels(variable, worths, if_free, goal.tolerance);
  return {{column, best.levels}, std::max(best.worth, if_free), if_free > best.worth - kNegligible};
}

void CubeSearch::intersect_sides_but(Index skipped, Index count, Rows& rows) const {
  rows = coding_.all;
  for (Index i = 0; i < count; ++i) {
    if (i != skipped) keep_only(rows, side_rows_[i]);
  }
}

double CubeSearch::improve(const Goal& goal, Cube& cube, bool other_variables) {
  auto& sides = cube.sides;
  const auto size = [&] { return static_cast<Index>(sides.size()); };
  for (Index i = 0; i < size(); ++i) coding_.find_rows(sides[i], side_rows_[i]);
  // Slot i is side i, and the slot after the last side is the place for one more.
  Index unchanged = 0;
  for (Index slot = 0, visits = 0; unchanged <= size() && visits < 8 * kMaxSteps;
       ++visits, ++slot) {
    slot %= size() + 1;
    ++unchanged;
    const bool is_new = slot == size();
    if (is_new && (!other_variables || size() >= max_sides_)) continue;
    intersect_sides_but(slot, size(), inside_);
    list_rows(goal, inside_);
    if (is_new && goal.penalty * totals_[1] <= goal.tolerance) continue;

    Fitted best{{}, totals_[0] - goal.penalty * totals_[1], true};
    double current = best.worth;
    Index rival = -1;
    if (other_variables && totals_[0] > 0) {
      rival = coding_.column_of_bit[choose(goal)[0].set];
    } else if (!is_new) {
      count_variable(sides[slot].column);
    }
    if (!is_new) {
      best = best_side(sides[slot].column, goal);
      keep_only(inside_, side_rows_[slot]);
      current = coding_.weigh(inside_, goal.wanted) - goal.tolerance * length_of(sides[slot]) -
                goal.penalty * coding_.weigh(inside_, goal.unwanted);
    }
    const auto is_rival = [&](const Side& side) { return side.column == rival; };
    if (rival >= 0 && std::none_of(sides.begin(), sides.end(), is_rival)) {
      const Fitted other = best_side(rival, goal);
      if (other.worth > best.worth + kNegligible) best = other;
    }

    if (best.is_free) {
      if (is_new) continue;
      std::rotate(side_rows_.begin() + slot, side_rows_.begin() + slot + 1,
                  side_rows_.begin() + size());
      sides.erase(sides.begin() + slot--);
      unchanged = 0;
    } else if (best.worth > current + kNegligible) {
      if (is_new) sides.emplace_back();
      sides[slot] = best.side;
      coding_.find_rows(best.side, side_rows_[slot]);
      unchanged = 1;
    }
  }
  intersect_sides_but(-1, size(), cube.rows);
  cube.length = length_of(sides);
  return worth(cube, goal);
}

// In a balanced design no single bit tells the classes of an exclusive or apart, so one must be
// fixed on trust. −1 if the wanted rows all have the same code.
Index CubeSearch::any_dividing_bit() const {
  for (Index bit = 0; bit < coding_.column_of_bit.size(); ++bit) {
    if (counts_[0][bit] > 0 && counts_[0][bit] < totals_[0] * (1 - 1e-6)) return bit;
  }
  return -1;
}

double CubeSearch::find(const Goal& goal, Cube& cube) {
  double best = kWorst;
  path_.clear();
  inside_ = coding_.all;
  for (Index step = 0; step < kMaxSteps && path_.size() < max_sides_ && coding_.tiles() > 0;
       ++step) {
    list_rows(goal, inside_);
    const double price = goal.tolerance * (length_of(path_) + 1);
    if (totals_[0] == 0 || totals_[0] - price <= std::max(best, -goal.tolerance)) break;
    const auto [gain, promise] = choose(goal);
    if (gain.merit - price > best) {
      best = gain.merit - price;
      cube.sides = path_;
      add_side(cube.sides, coding_.side_of(gain.set, gain.negated));
    }
    if (totals_[1] == 0) break;
    const Index bit = promise.merit > kNegligible * kNegligible ? promise.set : any_dividing_bit();
    if (bit < 0) break;
    const Side side = coding_.side_of(bit, promise.negated);
    add_side(path_, side);
    coding_.find_rows(side, scratch_);
    keep_only(inside_, scratch_);
  }
  return best == kWorst ? kWorst : improve(goal, cube, true);
}

}  // namespace fewfit::rules
