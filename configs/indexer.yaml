# Lists the files that hold each word, in the lab's format.
function: ../plugins/indexer
input: data/text
output: out/indexer
output_separator: " "
