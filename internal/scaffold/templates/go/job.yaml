# yaml-language-server: $schema=job.schema.json
# Run this job with: mrctl run --config job.yaml

function: .
input: data/*.txt
output: out

# The first that is available. Plain processes have no isolation.
runtime: [docker, process]
