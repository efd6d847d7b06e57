// The additive search's constants. Gains and prices are in noise variances: a useless coefficient
// gains 1 on average.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::gmdh {

struct AdditiveConstants {
  // Screening runs on this share of the rows, but on no fewer than these.
  double screened_share = 0.2;
  double screened_rows = 2000;
  double screened_rows_if_stuck = 3500;
  // The most candidates of each kind that a round judges. Pairs are a share of the beam's width.
  Index columns = 48;
  double pairs_per_beam = 0.75;
  Index shapes = 16;
  Index splices = 6;
  Index triples = 2;
  // The shapes are the best of so many random draws.
  Index shapes_drawn = 192;
  Index inner_kinks_drawn = 48;
  Index outer_kinks_drawn = 768;
  // One strong source makes all its pairs look good, so each may appear only this often.
  int appearances = 4;
  // A network with this many inputs takes no more columns.
  Index most_inputs = 400;
  // On a wide table, later rounds pair only this many columns with all others.
  Index promising_columns = 48;

  // What a candidate must gain.
  double price_of_weight = 2;
  double price_of_node = 5;
  // A round's further nodes must gain this share of what its first did.
  double share_of_best = 0.2;
  // A splice acts through a curved node, so the linear model overrates it.
  double trust_in_splices = 0.7;
  // Constraints on the nodes forbid much of the rest.
  double trust_in_monotone_splices = 0.3;
  // Small enough that a smooth node starts out almost a polynomial.
  double spread_of_new_node = 0.5;

  // A round adds up to this share of the nodes that there are.
  double growth = 0.45;
  // The tries that a round of monotone nodes has to lower the loss.
  int attempts_on_nodes = 3;
  // It is refined in bouts of so many steps, for as long as a bout gains this share of the loss and
  // this much more.
  int steps = 20;
  int most_bouts = 8;
  double share_to_go_on = 0.035;
  double gain_to_go_on = 30;
  // The chosen network, on all rows.
  int final_steps = 30;
  int final_bouts = 14;

  // If the best node gains less than this, the search is stuck, and a small network tries triples.
  double stuck_below = 20;
  Index most_nodes_for_triples = 20;
  // Growth ends after so many rounds in a row that are weak, or that lower the held-out estimate
  // by less than a share. Folds judge with less noise than one hold-out, and need less patience.
  double weak_below = 2;
  int weak_rounds = 2;
  double least_gain = 0.003;
  double least_gain_per_node = 0.001;
  int idle_rounds = 3;
  int idle_rounds_with_folds = 2;
  // Rules on categories, such as parity, pay only once several nodes are in place.
  int idle_rounds_for_classes = 6;
  int weak_rounds_for_classes = 4;
  // On so few rows each of their rounds looks weak, and they take more steps to show.
  int steps_for_classes = 40;
  double few_rows = 1000;
  // Clamped nodes give up after so many rounds behind smooth ones. Those give up only when their
  // rival's loss is this share of theirs.
  int rounds_behind_smooth = 2;
  int rounds_behind_clamped = 4;
  double share_to_beat_smooth = 0.7;
};

inline constexpr AdditiveConstants kAdditive;

}  // namespace fewfit::gmdh
