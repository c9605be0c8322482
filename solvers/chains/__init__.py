"""The theory of finite Markov chains, on a sparse matrix of moves and a vector of leaks."""
