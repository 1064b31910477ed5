# The shape of the MIT 6.824 lab: a task per file, 10 reducers, and attempts enough for its crash test.
function: ../plugins/lab/wc.go
input: data/text/*.txt
output: out/lab
split_size: 1
reducers: 10
timeout: 10s
max_attempts: 100
