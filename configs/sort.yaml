# Sorts lines. The parts, in order, are one sorted whole.
function: ../plugins/sort
input: data/fruit.tsv
output: out/sort
partition: range
reducers: 2
