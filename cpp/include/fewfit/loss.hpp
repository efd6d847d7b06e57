// What a fit minimises.
#pragma once

namespace fewfit {

// squared: the mean. logistic: the probability that a target of 0 or 1 is 1. huber: squared for
// small errors and absolute for large ones (Huber 1964). poisson: the mean of a target that is not
// negative. gamma: the mean of a positive target whose errors are relative. quantile: a given
// quantile (Koenker and Bassett 1978).
enum class Loss { squared, logistic, huber, poisson, gamma, quantile };

// A model's output is this function of its prediction.
enum class Link { identity, logit, log };

}  // namespace fewfit
