# Counts each user's visits.
function: ../plugins/sessions
input: data/visits.tsv
output: out/sessions
output_format: jsonl
