# yaml-language-server: $schema=job.schema.json
# Run this job with: mrctl run --config job.yaml

image: python:3-slim
files: [mapper.py, reducer.py]
mapper: python3 mapper.py
reducer: python3 reducer.py
input: data/*.txt
output: out

# The first that is available. Plain processes have no isolation, and use this
# machine's python3 in place of the image's.
runtime: [docker, process]
