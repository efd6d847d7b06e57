// The constants of monotone networks. A stiffness is a multiple of the rows' weight.
#pragma once

#include "fewfit/common.hpp"

namespace fewfit::gmdh {

struct MonotoneConstants {
  // The penalties on a node that breaks a constraint, in turn.
  double stiffnesses[3] = {0.03, 1, 30};
  // If enforcing what is left then costs more than this share of the loss, the next attempt is so
  // many times as stiff. The ridge alone may cost as much.
  double tolerated_cost = 0.02;
  double stiffer_next_time = 30;
  int attempts = 3;

  // A slope is measured over this share of a column's range.
  double step = 1e-3;
  // The share of the points on each face of the box.
  double share_on_face = 0.1;
  // While a network grows, each bout draws so many points, and penalises the worst so many.
  Index fresh_points = 1024;
  Index worst_points = 256;
  double stiffness = 1;

  // A grown network gets rounds that draw more points, add the worst, and stiffen by a factor.
  int rounds = 12;
  Index drawn_in_round = 8192;
  Index added_in_round = 128;
  double stiffening = 2;
  int steps = 30;
  // A clamp that cuts into the box breaks a slope off, so nodes are trusted a whole range further.
  double margin = 1;
  // A wrong slope of this share of the held-out error costs next to nothing to mend.
  double trifle = 0.025;
  // Once no drawn point is worse than so many trifles, a short proof adds so many of its doubts.
  double trifles_to_try_proof = 3;
  Index doubts = 64;

  // In multiplications: about half a second.
  double work_of_proof = 1e9;
  double work_of_short_proof = 3e7;
  // A proof gives up if all its work would still leave so many trifles.
  double hopeless = 100;
  // The next network to try has at most this share of the last one's nodes.
  double share_of_nodes = 2.0 / 3;
  // A proved network wins if its held-out score is below this share of the other's.
  double share_to_win = 0.998;
};

inline constexpr MonotoneConstants kMonotone;

}  // namespace fewfit::gmdh
