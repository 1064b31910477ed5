# Runs scripts written for Hadoop Streaming.
image: python:3-slim
files: [../plugins/python/mapper.py, ../plugins/python/reducer.py]
mapper: python3 mapper.py
reducer: python3 reducer.py
input: data/text
output: out/python
