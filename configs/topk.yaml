# Finds the three most frequent words. A change to k runs only the second stage again.
input: data/text
output: out/topk
stages:
  - name: count
    function: ../plugins/wordcount
  - name: top
    function: ../plugins/topk
    params: {k: 3}
    reducers: 1
