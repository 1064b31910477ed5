# Counts words. It runs in containers if Docker answers, and else in processes.
function: ../plugins/wordcount
input: data/text
output: out/wordcount
runtime: [docker, process]
